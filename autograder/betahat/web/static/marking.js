// Keys for the marking screen, a running total, and saving without leaving the page.
// Only the server ever says that a mark is saved: this shows the page that it sends back.
"use strict";

const HOLD_MS = 60000;
const WAIT_MS = 20000;
const UNSENT =
  "No reply came from the server, so this may not be saved. Nothing on this page is lost: try again.";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
// A Hub accepts its login cookie from a script only with this, even on a GET.
const token = () => ({ "X-XSRFToken": one("meta[name=xsrf]").content });
let heldAt = Date.now();
let busy = false;

function showTotal() {
  const items = one(".items");
  if (!items) return;
  const ticked = all("[name=item]:checked");
  const sum = ticked.reduce((sum, box) => sum + +box.dataset.points, +items.dataset.start);
  const most = +items.dataset.most;
  const score = +Math.min(most, Math.max(0, sum)).toFixed(2);
  one(".total").value = ticked.length ? `${score} of ${most}` : "";
}

function begin() {
  showTotal();
  // Without a rubric, the mark is typed at once.
  const typed = !one(".items") && one(".decision .primary") && one("[name=score]");
  (typed || one("#start"))?.focus({ preventScroll: true });
  heldAt = Date.now();
}

function warn(message) {
  one("#unsent").hidden = false;
  one("#unsent p").textContent = message;
}

// Any reply but a marking screen leaves the page as it is, with all that was typed.
async function go(url, options = {}) {
  if (busy) return;
  busy = true;
  one("#screen").ariaBusy = "true";
  try {
    const reply = await fetch(url, { ...options, headers: token(), signal: AbortSignal.timeout(WAIT_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.querySelector("#screen")) {
      const why = page.querySelector("main .lines")?.textContent;
      return warn(why ? `This may not be saved. ${why}` : UNSENT);
    }
    if (one("#notes") && !one("#notes").open) page.querySelector("#notes")?.removeAttribute("open");
    one("main").replaceWith(page.querySelector("main"));
    if (reply.ok) history.replaceState(null, "", reply.url);
    scrollTo(0, 0);
    begin();
  } catch {
    warn(UNSENT);
  } finally {
    busy = false;
    one("#screen").ariaBusy = null;
  }
}

// An answer stays with its marker for as long as they show signs of life.
async function hold() {
  const form = one(".decision");
  if (!form || busy || Date.now() - heldAt < HOLD_MS) return;
  heldAt = Date.now();
  const body = new URLSearchParams({ do: "hold", code: form.elements.code.value });
  const options = { method: "POST", body, headers: { ...token(), Accept: "application/json" } };
  const reply = await fetch(form.action, options).then((r) => r.json()).catch(() => ({}));
  if (reply.held === false && form.isConnected) {
    warn("You were away, and another marker now has this answer. Skip it to get the next.");
  }
}

function keyOf(event) {
  const digit = /^Digit(\d)$/.exec(event.code);
  if (digit && event.key !== digit[1]) return `shift ${digit[1]}`;
  return event.key.toLowerCase();
}

function onKey(event) {
  const { target } = event;
  const key = keyOf(event);
  const withCommand = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.altKey || (withCommand && key !== "enter")) return;
  if (key === "escape") return one("#start").focus({ preventScroll: true });
  if (key === " " && target.name === "score") {
    event.preventDefault();
    return one("[name=comment]").focus();
  }
  const usesEnter = target.matches("a, button, summary, textarea") && !withCommand;
  if (key === "enter" ? usesEnter : isTyping(target, key)) return;
  const control = all("[data-key]").find((control) => control.dataset.key === key);
  if (control || key === "enter") event.preventDefault();
  // A key that is held down, or pressed before the next answer is there, marks nothing unread.
  if (!control || event.repeat || busy) return;
  if (control.matches("textarea, [name=score]")) control.focus();
  else control.click();
}

// The letter keys work in the mark's box too, while it is empty.
function isTyping(target, key) {
  return target.matches("textarea") || (target.name === "score" && (target.value || !/^[a-z]$/.test(key)));
}

// A mark is either ticked or typed, and "None of these" stands alone.
function onInput({ target }) {
  const boxes = all("[name=item]");
  if (target.name === "score") for (const box of boxes) box.checked = false;
  if (target.name === "item" && target.checked) {
    one("[name=score]").value = "";
    for (const box of boxes) if ((box.value === "0") !== (target.value === "0")) box.checked = false;
  }
  showTotal();
}

if (one("#screen")) {
  const first = { capture: true };
  document.addEventListener("keydown", onKey);
  document.addEventListener("input", onInput);
  document.addEventListener("submit", (event) => {
    event.preventDefault();
    go(event.target.action, { method: "POST", body: new URLSearchParams(new FormData(event.target)) });
  }, first);
  document.addEventListener("click", (event) => {
    // The second click of a double one may land on the next answer's button, or undo twice.
    if (event.detail > 1 && event.target.closest("#screen :is(button, .button)")) return event.preventDefault();
    const skip = event.target.closest("a[data-key]");
    if (!skip) return;
    event.preventDefault();
    go(skip.href);
  });
  for (const sign of ["keydown", "pointermove", "scroll"]) document.addEventListener(sign, hold);
  begin();
}
