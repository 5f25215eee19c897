// Runs in each page before its own scripts. It watches for work that the page has yet to do, and
// finds elements for the steps. Python calls it through `__silkline`. Stored requests call its
// `waitFor` and `focus` too (scrapy/page_methods.py), so those two are part of the format.
(() => {
  if (window !== top || !location.protocol.startsWith("http")) return;
  const {setTimeout: later, setInterval: every, clearTimeout: cancel} = window;
  const {requestAnimationFrame: onFrame, requestIdleCallback: onIdle} = window;
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((done) => later(done, ms));
  const frame = () => Promise.race([new Promise((done) => onFrame(done)), sleep(200)]);
  const idle = () => new Promise((done) => onIdle(done, {timeout: 100}));
  const STILL = 50; // ms with no change to the page

  const MESSAGE = /\b(loading|please wait|error|failed|went wrong|no results|not found)\b/i;
  const SHORT = 160; // characters of a message

  const hasStorage = origin !== "null"; // a sandboxed page has none
  const storages = () => (hasStorage ? [{...localStorage}, {...sessionStorage}] : [{}, {}]);
  // These belong to the tab, so they are what an earlier page left.
  if (hasStorage) sessionStorage.clear();
  window.name = "";

  // Timers by their ids, and workers that owe an answer, each with how long it may take.
  const awaited = new Map();
  let changedAt = 0;
  const stir = () => (changedAt = now());
  window.setTimeout = function setTimeout(work, ms, ...rest) {
    const id = later(work, ms, ...rest);
    awaited.set(id, {ms: +ms || 0, until: now() + (+ms || 0)});
    return id;
  };
  window.setInterval = function setInterval(work, ms, ...rest) {
    const id = every(work, ms, ...rest);
    awaited.set(id, {ms: +ms || 0, until: Infinity});
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    awaited.delete(id);
    cancel(id);
  };
  const owes = (worker) => awaited.set(worker, {ms: 0, until: now() + 2000});
  window.Worker = class Worker extends window.Worker {
    constructor(...given) {
      super(...given);
      owes(this);
      for (const name of ["message", "error"]) {
        this.addEventListener(name, () => (awaited.delete(this), stir()));
      }
    }
    postMessage(...given) {
      owes(this);
      super.postMessage(...given);
    }
  };

  const observer = new MutationObserver(stir);
  const watch = (root) => {
    observer.observe(root, {subtree: true, childList: true, characterData: true});
    return root;
  };
  watch(document);
  const {attachShadow} = Element.prototype;
  const shadows = new WeakMap(); // closed ones too
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadows.set(this, root);
    return watch(root);
  };

  let error = "";
  const noteError = (what) => (error ||= typeof what === "string" ? what : JSON.stringify(what) ?? "");
  addEventListener("error", (event) => noteError(event.message));
  addEventListener("unhandledrejection", ({reason}) => noteError(reason?.message ?? reason));
  // Pictures are not fetched, and a page may take out or replace one that it thinks is broken.
  const hideFailure = (event) => {
    if (!(event.target instanceof HTMLImageElement && event.target.src.startsWith("http"))) return;
    event.stopImmediatePropagation();
    event.target.dispatchEvent(new Event("load"));
  };
  addEventListener("error", hideFailure, true);

  function hasWork(longest) {
    for (const [key, {ms, until}] of awaited) {
      if (until + STILL / 2 < now()) awaited.delete(key);
      else if (ms <= longest) return true;
    }
    return now() - changedAt < STILL;
  }

  // Resolves when no timer of up to `longest` ms is pending and the page is still, or when `budget`
  // has gone by. With `untilChanged`, new text ends the wait too. Its value is the time taken.
  async function quiet(longest, budget, untilChanged) {
    if (document.readyState !== "complete") {
      await new Promise((done) => addEventListener("load", done));
    }
    const began = stir();
    const text = untilChanged && document.body?.textContent;
    const isAsItWas = () => !untilChanged || document.body?.textContent === text;
    const isBusy = () => hasWork(longest) && now() - began < budget && isAsItWas();
    do {
      while (isBusy()) await sleep(Math.max(STILL - (now() - changedAt), STILL / 2));
      await frame();
      await idle();
    } while (isBusy());
    return now() - began;
  }

  function* roots(root = document) {
    yield root;
    for (const element of root.querySelectorAll("*")) {
      const shadow = element.shadowRoot ?? shadows.get(element);
      if (shadow) yield* roots(shadow);
    }
  }

  // CSS, which may end in `:has-text("…")`; `text=…`; or XPath.
  function* matches(selector) {
    if (/^(xpath=|\(?\/\/)/.test(selector)) {
      const found = document.evaluate(selector.replace(/^xpath=/, ""), document, null, 7);
      for (let n = 0; n < found.snapshotLength; n++) yield found.snapshotItem(n);
      return;
    }
    const alone = selector.match(/^text=(["']?)(.*)\1$/s);
    const [, css, , text] = alone
      ? [null, ":not(script, style, head *)", null, alone[2]]
      : selector.match(/^(?:css=)?(.*?)(?::has-text\((["'])(.*)\2\))?$/s);
    const says = (each) => each.textContent.replace(/\s+/g, " ").toLowerCase().includes(text.toLowerCase());
    for (const root of roots()) {
      for (const each of root.querySelectorAll(css || "*")) {
        if (!text || (says(each) && !(alone && [...each.children].some(says)))) yield each;
      }
    }
  }

  const isVisible = (each) => each.getClientRects?.().length && getComputedStyle(each).visibility === "visible";
  const isDrawn = (each) => each.checkVisibility() || getComputedStyle(each).display === "contents";
  const isUsable = (each) => isVisible(each) && !each.matches(":disabled, [aria-disabled=true]");
  const TESTS = {present: () => true, visible: isVisible, usable: isUsable};

  function find(selector, state) {
    for (const each of matches(selector)) if (TESTS[state](each)) return each;
  }

  async function waitFor(selector, state, isWanted = true) {
    while (Boolean(find(selector, state)) !== isWanted) await sleep(STILL);
  }

  // The point to click at. An element that something covers is clicked here instead.
  function aim(selector) {
    const element = find(selector, "usable");
    if (!element) return null;
    element.scrollIntoView({block: "center", behavior: "instant"});
    const box = element.getClientRects()[0];
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (element.contains(element.getRootNode().elementFromPoint(x, y))) return [x, y];
    element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, composed: true}));
    return [];
  }

  function focus(selector) {
    const element = find(selector, "usable");
    element.focus();
    return element;
  }

  // Returns whether the text is still to be typed.
  function beginFilling(selector, text) {
    const element = focus(selector);
    if (element.isContentEditable) {
      getSelection().selectAllChildren(element);
      return true;
    }
    if (!("value" in element) || element.matches("button, li, [type=checkbox], [type=radio]")) {
      throw new Error("it is not a field that takes text");
    }
    if (element.select && !/^(date|time|month|week|color|range)/.test(element.type)) {
      element.select();
      return true;
    }
    const options = element.options && [...element.options];
    const option = options?.find((each) => each.value === text || each.label === text);
    if (options && !option) throw new Error("it has no such option");
    // Through the prototype, since React ignores a value that is set on the element.
    Reflect.set(Object.getPrototypeOf(element), "value", option?.value ?? text, element);
    for (const name of ["input", "change"]) element.dispatchEvent(new Event(name, {bubbles: true}));
    return false;
  }

  // The page itself, or else its largest part that scrolls.
  function scroller() {
    const whole = document.scrollingElement ?? document.documentElement;
    if (whole.scrollHeight > innerHeight + 100) return whole;
    const parts = [...roots()]
      .flatMap((root) => [...root.querySelectorAll("*")])
      .filter((each) => each.scrollHeight > each.clientHeight)
      .filter((each) => /auto|scroll/.test(getComputedStyle(each).overflowY));
    const area = (each) => each.clientWidth * each.clientHeight;
    return parts.sort((a, b) => area(b) - area(a))[0] ?? whole;
  }

  // A screen at a time, so that all that loads when it is seen is seen. Returns the height.
  async function scrollToEnd() {
    const part = scroller();
    const height = part.scrollHeight;
    const stride = Math.max(part.clientHeight, (height - part.scrollTop) / 100, 1);
    for (let top = part.scrollTop; top < height; top += stride) {
      part.scrollTo({top: top + stride, behavior: "instant"});
      await frame();
    }
    return height;
  }

  function isExpression(code) {
    try {
      return Boolean(new Function(`(${code})`));
    } catch {
      return false;
    }
  }

  async function run(code) {
    const isFunction = /^\s*(async\s+)?function\b[^]*\}\s*$/.test(code) && isExpression(code);
    const value = await (0, eval)(isFunction ? `(${code})` : code);
    return typeof value === "function" ? value() : value;
  }

  const loadImages = () => {
    for (const root of roots()) root.querySelectorAll("img").forEach((each) => (each.loading = "eager"));
  };
  // Pages hold messages ready behind a style. Other hidden text, as of a closed tab, is wanted.
  function markHiddenMessages() {
    const texts = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
    for (let text; (text = texts.nextNode()); ) {
      if (text.length > SHORT || !MESSAGE.test(text.data)) continue;
      let box = text.parentElement;
      if (!box?.closest("body") || box.closest("script, style, pre, code") || isDrawn(box)) continue;
      while (box.parentElement && !isDrawn(box.parentElement)) box = box.parentElement;
      if (box.textContent.trim().length <= SHORT) box.hidden = true;
    }
  }

  function state() {
    markHiddenMessages();
    document.querySelectorAll("noscript").forEach((each) => each.remove()); // nobody sees them
    return {url: location.href, error, size: document.documentElement?.outerHTML.length ?? 0};
  }
  const height = () => scroller().scrollHeight;
  Object.defineProperty(window, "__silkline", {
    value: {quiet, waitFor, aim, focus: (s) => void focus(s), beginFilling, scrollToEnd, height, loadImages, run, storages, state},
  });
})();
