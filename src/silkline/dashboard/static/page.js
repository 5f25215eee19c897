// Keeps the page up to date and sends its forms. The server does all the rendering.
const PERIOD = 2000;
const byId = (id) => document.getElementById(id);

function replace(section, fresh) {
  for (const open of section.querySelectorAll("details[open]")) {
    const twin = [...fresh.querySelectorAll("details")].find((d) => d.dataset.key === open.dataset.key);
    if (!twin) return; // it is being read, and would vanish
    twin.open = true;
  }
  const selection = getSelection();
  if (!selection.isCollapsed && section.contains(selection.anchorNode)) return;
  if (section.isEqualNode(fresh)) return;
  const focused = section.contains(document.activeElement) ? document.activeElement : null;
  const edited = [...section.querySelectorAll("input")].some((i) => i.value !== i.defaultValue);
  const twin = focused?.id && fresh.querySelector(`#${CSS.escape(focused.id)}`);
  if (edited || (focused && (!twin || focused.matches("input")))) return;
  section.replaceWith(fresh);
  twin?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    const reply = await fetch("/");
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const section of document.querySelectorAll("[data-live]")) {
      replace(section, page.getElementById(section.id));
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
  const body = new URLSearchParams(new FormData(form));
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  byId("message").textContent = reply ? await reply.text() : "The dashboard does not answer.";
  clearTimeout(fading);
  fading = setTimeout(() => (byId("message").textContent = ""), 8000);
  for (const input of form.querySelectorAll("input")) input.defaultValue = input.value;
  form.querySelector("button").focus();
  await refresh();
});

byId("live-switch").hidden = false;
setTimeout(keepUp, PERIOD);
