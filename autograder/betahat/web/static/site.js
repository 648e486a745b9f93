// Comforts only: every page works without them.
"use strict";

// A form that is on its way is not sent again. Disabling its button would drop the button's value.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || form.matches(".downloads")) return;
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
