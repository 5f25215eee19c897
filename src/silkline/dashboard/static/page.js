// Keeps the page up to date and sends its forms. The server does all the rendering.
const PERIOD = 2000;
const STALE_AFTER = 5000;
const GIVE_UP_AFTER = 60000;
const DOUBLE_CLICK = 500;
const SILENT = "The dashboard does not answer.";
const byId = (id) => document.getElementById(id);

// Makes `node` like `fresh` in place, so that what is typed, focused, selected or open stays so.
function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (node.hasAttribute("data-still")) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "tabindex" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const spare = [...node.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = spare.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    if (at < 0) return child;
    update(spare[at], child);
    return spare.splice(at, 1)[0];
  });
  for (const gone of spare) {
    if (gone.matches?.("[data-stays][open]")) children.push(gone);
    else gone.remove();
  }
  arrange(node, children);
}

// Moving a node takes its focus and selection, so the others are put around one that has either.
function arrange(node, children) {
  if (children.every((child, at) => child === node.childNodes[at])) return;
  const holding = (inner) => children.findIndex((child) => child.contains(inner));
  const at = [document.activeElement, getSelection().anchorNode].map(holding).find((at) => at >= 0);
  if (at === undefined) return node.replaceChildren(...children);
  children[at].before(...children.slice(0, at));
  children[at].after(...children.slice(at + 1));
}

function show(page) {
  const around = document.activeElement.closest("section");
  for (const id of ["top", "main"]) update(byId(id), page.getElementById(id));
  document.title = page.title;
  if (around?.isConnected && document.activeElement === document.body) {
    around.tabIndex = -1; // it takes the focus from a button that has gone
    around.focus({ preventScroll: true });
  }
}

function sayStale(why) {
  byId("offline").textContent = why && `These figures are out of date. ${why}`;
}

// A frozen server neither answers nor refuses, so its silence is timed.
async function ask(url, options) {
  const silence = setTimeout(sayStale, STALE_AFTER, SILENT);
  try {
    const reply = await fetch(url, { ...options, signal: AbortSignal.timeout(GIVE_UP_AFTER) });
    const isPage = reply.headers.get("Content-Type")?.startsWith("text/html");
    const text = await reply.text();
    if (!isPage) return { ok: reply.ok, text };
    // A proxy whose dashboard is down sends a page of its own.
    const page = new DOMParser().parseFromString(text, "text/html");
    return { page: page.querySelector("#top ~ #main") && page, text: SILENT };
  } catch {
    return { text: SILENT };
  } finally {
    clearTimeout(silence);
  }
}

let asked = 0;
async function refresh() {
  const query = new URLSearchParams(location.search);
  query.delete("q"); // the hits stay as they are
  for (const box of document.querySelectorAll("[name=delay]")) {
    const isInUse = box.form.contains(document.activeElement) || box.value !== box.defaultValue;
    if (isInUse) query.append("keep", box.form.elements.host.value);
  }
  const mine = ++asked;
  const { page, text } = await ask(`/?${query}`.replace(/\?$/, ""), { headers: { Accept: "text/html" } });
  if (mine !== asked) return; // a later answer may have been shown already
  if (page) show(page);
  sayStale(page ? "" : text || SILENT);
}

async function keepUp() {
  if (!byId("live").checked) sayStale('"Keep up to date" is off.');
  else if (!document.hidden) await refresh();
  setTimeout(keepUp, PERIOD);
}

let fading, settling;
const sending = new Set();
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  clearTimeout(settling);
  document.body.classList.add("sending");
  const body = new URLSearchParams(new FormData(form));
  const { ok, text } = await ask(form.action, { method: "POST", body });
  if (ok) form.reset(); // so that its box follows the server again
  byId("message").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (byId("message").textContent = ""), 8000);
  sending.delete(form);
  settling = setTimeout(() => document.body.classList.remove("sending"), DOUBLE_CLICK);
  await refresh();
});

// Pause turns into Resume, which the second half of a double click, or a held key, would press.
for (const type of ["click", "keydown"]) {
  document.addEventListener(type, (event) => {
    const isRepeat = event.detail > 1 || (event.repeat && event.key === "Enter");
    if (isRepeat && event.target.matches("form[method=post] button")) event.preventDefault();
  });
}

byId("live-switch").hidden = false;
setTimeout(keepUp, PERIOD);
