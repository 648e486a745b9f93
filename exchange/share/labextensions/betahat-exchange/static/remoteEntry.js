// Adds to nbgrader's panels, which can show no link of their own. It imports nothing, so it needs
// no build: the last lines are all that JupyterLab asks of a prebuilt extension.
"use strict";
(() => {
  const HOSTED = "#nbgrader-assignment-list .panel-group, #formgrader-iframe";

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function link(href, words) {
    const style = "color: var(--jp-content-link-color); text-decoration: underline";
    return element("a", { href, style, target: "_blank", rel: "noopener" }, words);
  }

  // Gives nothing where the Hub's exchange is not in use.
  async function call(app, path, body) {
    const { baseUrl, token } = app.serviceManager.serverSettings;
    const xsrf = /\b_xsrf=([^;]*)/.exec(document.cookie)?.[1] ?? "";
    const headers = token ? { Authorization: `token ${token}` } : { "X-XSRFToken": xsrf };
    const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const reply = await fetch(`${baseUrl}betahat/${path}`, { headers, ...options });
    return reply.ok ? reply.json() : undefined;
  }

  // What came of "Get back", by course and assignment. A row may be drawn anew at any moment.
  const outcomes = new Map();

  function row(app, course, { assignment, terms, missing }, refresh) {
    const key = `${course}/${assignment}`;
    const outcome = outcomes.get(key);
    const made = element("div", { style: "padding: 4px 7px" }, element("b", {}, assignment));
    const note = element("span", { role: "status" });
    made.append(` · ${terms.join(" · ")}`, note);
    if (!missing.length) {
      if (outcome?.restored) note.append(` · Restored: ${outcome.restored}`);
      return made;
    }
    const button = element("button", { className: "btn btn-primary btn-xs" }, "Get back");
    button.onclick = async () => {
      const reply = await call(app, "restore", { course, assignment });
      const failure = ` Not restored. ${reply?.value ?? ""}`;
      outcomes.set(key, reply?.success ? { restored: missing.join(", ") } : { failure });
      refresh();
    };
    note.append(` · Missing: ${missing.join(", ")} `, button, outcome?.failure ?? "");
    return made;
  }

  function coursePanel(app, { course, pages, assignments }, refresh) {
    const words = `Your page for ${course}: due times, receipts and feedback`;
    const rows = assignments.map((assignment) => row(app, course, assignment, refresh));
    return element(
      "div",
      { className: "panel panel-default", style: "margin-bottom: 8px" },
      element("div", { className: "panel-heading" }, link(`${pages}me`, words)),
      element("div", { className: "panel-body" }, ...rows),
    );
  }

  // Submit sends what is on the disk, so changes that are open in the editor are saved first.
  async function saveFirst(app, event) {
    const button = event.target;
    if (!event.isTrusted || button.textContent !== "Submit") return;
    const name = button.closest(".list_item")?.querySelector(".item_name").textContent;
    const unsaved = [...app.shell.widgets("main")]
      .map((widget) => widget.context)
      .filter((context) => context?.model.dirty && `/${context.path}`.includes(`/${name}/`));
    if (!unsaved.length) return;
    event.stopPropagation();
    await Promise.all([...new Set(unsaved)].map((context) => context.save()));
    button.click();
  }

  function addToAssignmentList(app, group) {
    const place = element("div", { id: "betahat-courses" });
    let latest = 0;
    async function refresh() {
      const turn = ++latest;
      const reply = await call(app, "courses");
      const courses = reply?.success ? reply.value : []; // the lists below say what is wrong
      const fresh = element("div", {}, ...courses.map((c) => coursePanel(app, c, refresh)));
      // Drawing the same again would drop the keyboard's focus, or a click that has begun.
      if (turn === latest && fresh.innerHTML !== place.innerHTML) {
        place.replaceChildren(...fresh.children);
      }
    }
    group.prepend(place);
    group.addEventListener("click", (event) => saveFirst(app, event), true);
    // nbgrader fills its lists anew after every action.
    const lists = new MutationObserver((changes) => {
      if (changes.some((change) => change.addedNodes.length)) refresh();
    });
    for (const list of group.querySelectorAll(".list_container[id$=_assignments_list]")) {
      lists.observe(list, { childList: true });
    }
    refresh();
  }

  async function replaceFormgraderFrame(app, holder) {
    const reply = await call(app, "courses");
    if (!reply?.forbids_frames) return;
    const frame = holder.querySelector("iframe");
    const links = (reply.success ? reply.value : []).map(({ course, pages }) =>
      link(pages, `Open the pages of ${course}: the class, marking and grades`),
    );
    links.unshift(link(frame.src, "Open Formgrader in a tab of its own"));
    frame.style.display = "none";
    const paragraphs = ["This Hub does not let Formgrader show inside JupyterLab.", ...links];
    const style = "margin: 1em 2em; color: var(--jp-ui-font-color1); font-size: 15px";
    holder.append(...paragraphs.map((part) => element("p", { style }, part)));
  }

  function activate(app) {
    const done = new WeakSet();
    app.commands.commandExecuted.connect(async (_, { id, result }) => {
      if (!id.startsWith("nbgrader:open-")) return;
      await result;
      for (const node of document.querySelectorAll(HOSTED)) {
        if (done.has(node)) continue;
        done.add(node);
        (node.id === "formgrader-iframe" ? replaceFormgraderFrame : addToAssignmentList)(app, node);
      }
    });
  }

  const plugin = { id: "betahat-exchange:panels", autoStart: true, activate };
  (window._JUPYTERLAB ??= {})["betahat-exchange"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
