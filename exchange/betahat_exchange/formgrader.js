// Served after Formgrader's utils.js, which each of its pages loads, and which ends with no ";".
;(() => {
  "use strict";
  const headers = () => ({ "X-CSRFToken": getCookie("_xsrf") });

  // Formgrader leaves out the server's own prefix, which on a Hub is /user/NAME.
  const stockLinkTo = linkTo;
  linkTo = (type, path) => (index, element) => {
    stockLinkTo(type, path)(index, element);
    const address = element.getAttribute("href");
    if (address.startsWith("/")) element.setAttribute("href", base_url + address);
    return element;
  };

  // When it gets no list of released assignments, it calls all of them drafts.
  function sayWhenTheServiceIsDown(view) {
    const stockRender = view.render;
    let asked;
    view.render = function () {
      stockRender.call(this);
      if (this.model.get("releaseable")) return;
      this.$status.find(".label").attr("class", "label label-warning").text("unknown");
      asked ??= $.ajax(`${base_url}/betahat/courses`, { headers: headers() }).done((reply) => {
        if (reply.success) return;
        const words = `${reply.value} Until then, it is not known what is released.`;
        $("#warning-exchange").remove();
        $("#accordion").after($("<div class='alert alert-danger' role='alert'>").text(words));
      });
    };
  }

  function askBeforeReleasingFeedback(view) {
    const stockRelease = view.release_feedback;
    view.release_feedback = function () {
      const { student, name: assignment } = this.model.attributes;
      const undo = async () => {
        const data = JSON.stringify({ assignment, student });
        const failure = { value: "Your server did not answer." };
        const reply = await $.post(`${base_url}/betahat/hold_feedback`, data).catch(() => failure);
        createModal("undo-modal", reply.success ? "Undone" : "Error", $("<p>").text(reply.value));
      };
      const button = (words, kind, action) =>
        $(`<button type="button" class="btn btn-${kind}" data-dismiss="modal">`)
          .text(words)
          .on("click", action);
      const consequence =
        `They can then read their feedback on ${assignment}. Once they see all their marks, they ` +
        "cannot submit again. You can undo the release here, but not what they have read.";
      const buttons = $("<div>").append(
        button("Cancel", "default", () => {}),
        button("Undo a release", "default", undo),
        button("Release", "primary", () => stockRelease.call(this)),
      );
      const question = `Release feedback to ${student}?`;
      createModal("release-modal", question, $("<p>").text(consequence), buttons);
    };
  }

  document.addEventListener("DOMContentLoaded", () => {
    const page = location.pathname.slice(base_url.length).split("/")[2];
    if (page === "manage_assignments") sayWhenTheServiceIsDown(AssignmentUI.prototype);
    if (page === "manage_submissions") askBeforeReleasingFeedback(SubmissionUI.prototype);
  });
})();
