// Keeps the page up to date and sends its forms. The server does all the rendering.
const PERIOD = 2000;
const byId = (id) => document.getElementById(id);

// Whether replacing a section would take away what someone is typing, selecting or reading.
function isInUse(section, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && section.contains(selection.anchorNode)) return true;
  const all = (selector) => [...section.querySelectorAll(selector)];
  return (
    all("input").some((input) => input === document.activeElement || input.value !== input.defaultValue) ||
    all("details[open] > summary, summary:focus-visible, a:focus-visible").some((each) => !twinOf(each, fresh))
  );
}

function twinOf(element, fresh) {
  return element.id ? fresh.querySelector(`#${CSS.escape(element.id)}`) : null;
}

function replace(section, fresh) {
  for (const summary of section.querySelectorAll("details[open] > summary")) {
    twinOf(summary, fresh)?.parentElement.toggleAttribute("open", true);
  }
  fresh.tabIndex = -1; // it takes the focus from a button that has gone
  if (section.isEqualNode(fresh)) return;
  const focused = document.activeElement;
  const heir = section.contains(focused) ? (twinOf(focused, fresh) ?? fresh) : null;
  section.replaceWith(fresh);
  heir?.focus({ preventScroll: true });
}

// The section with the id `steered` is replaced even if it is in use.
async function refresh(steered) {
  try {
    const reply = await fetch("/");
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const section of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(section.id);
      if (section.id === steered || !isInUse(section, fresh)) replace(section, fresh);
    }
    document.title = page.title;
    byId("offline").textContent = "";
  } catch (error) {
    const why = error instanceof TypeError ? "The dashboard does not answer." : error.message;
    byId("offline").textContent = `These figures are out of date. ${why}`;
  }
}

async function keepUp() {
  if (byId("live").checked && !document.hidden) await refresh();
  setTimeout(keepUp, PERIOD);
}

let fading;
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const section = form.closest("[data-live]").id;
  form.querySelector("button").focus();
  const body = new URLSearchParams(new FormData(form));
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  byId("message").textContent = reply ? await reply.text() : "The dashboard does not answer.";
  clearTimeout(fading);
  fading = setTimeout(() => (byId("message").textContent = ""), 8000);
  await refresh(section);
});

byId("live-switch").hidden = false;
setTimeout(keepUp, PERIOD);
