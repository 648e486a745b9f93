// Comforts only: every page works without them.
"use strict";

// A form that is on its way is not sent again. Disabling its button would drop the button's value.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy === "true") event.preventDefault();
  form.ariaBusy = "true";
  // The visitor may have stopped the request, and the server ignores a repeat anyway.
  setTimeout(() => (form.ariaBusy = null), 10000);
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// Said before the upload, as a browser shows no answer that comes in the middle of one.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.mb) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const most = target.dataset.mb;
  target.setCustomValidity(size > most * 2 ** 20 ? `That is too large. The limit is ${most} MB.` : "");
  target.reportValidity();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const field = document.getElementById(target.dataset.copy);
  field.select();
  await navigator.clipboard.writeText(field.value);
  target.textContent = "Copied";
});

// While a page has a link marked data-refresh, its parts marked data-live are kept up to date.
// A part that names its state is replaced only when that changes, so that it keeps the focus.
async function refresh() {
  const link = document.querySelector("a[data-refresh]");
  if (!link) return;
  try {
    const headers = { "X-XSRFToken": document.querySelector("meta[name=xsrf]").content };
    const answer = await fetch(link.href, { headers });
    if (answer.status === 403 || answer.status === 409) return location.assign(link.href);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of page.querySelectorAll("[data-live]")) {
      const old = document.getElementById(part.id);
      if (!part.dataset.live || part.dataset.live !== old.dataset.live) old.replaceWith(part);
    }
  } catch {
    link.textContent = "The server does not answer. Try again";
  }
  setTimeout(refresh, 700);
}
refresh();

// A formula that is wider than the screen can be scrolled by keyboard.
for (const formula of document.querySelectorAll('math[display="block"]')) {
  if (formula.scrollWidth > formula.clientWidth) formula.setAttribute("tabindex", "0");
}
