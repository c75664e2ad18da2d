"use strict";
(() => {
  const one = (selector, within = document) => within.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  document.addEventListener("change", ({ target }) => target.matches("[data-submit]") && target.form.requestSubmit());
  // An empty filter is left out of the address.
  document.addEventListener("formdata", ({ formData, target }) => {
    if (target.method !== "get") return;
    const given = [...formData];
    given.forEach(([name]) => formData.delete(name));
    given.forEach(([name, value]) => value && formData.append(name, value));
  });

  function showTurn(turn) {
    const line = one(`.transcript [data-turn="${turn}"]`);
    if (!line) return;
    all(".line.now").forEach((each) => each.classList.remove("now"));
    line.closest("details").open = true;
    line.classList.add("now");
    line.scrollIntoView({ block: "center" });
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    const freeze = target.closest("[data-freeze]");
    if (freeze) {
      event.preventDefault();
      const rule = one("[name=rule]");
      one("[name=turn]").value = freeze.dataset.freeze;
      rule.value ||= freeze.closest("form")?.note.value ?? "";
      rule.focus();
    } else if (target.closest("a.moment, .jump[data-at]")) {
      event.preventDefault();
      showTurn(target.closest("[data-at]")?.dataset.at);
    } else if (target.closest("[data-back]")) {
      history.back();
    }
  });

  async function refresh() {
    const fresh = await fetch(location.href).then((reply) => reply.ok && reply.text(), () => null);
    if (fresh) {
      const page = new DOMParser().parseFromString(fresh, "text/html");
      document.title = page.title;
      if (one("main", page).innerHTML !== one("main").innerHTML) one("main").replaceWith(one("main", page));
    }
    if (one("[data-live]")) setTimeout(refresh, 1500);
  }
  if (one("[data-live]")) setTimeout(refresh, 1500);

  const form = one("#label");
  if (!form) return;
  const criteria = all("fieldset", form);
  const enter = (criterion) => (one("input:checked", criterion) ?? one("input", criterion)).focus({ preventScroll: criterion === criteria[0] });
  enter(criteria[0]);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.name === "note") return;
    const criterion = event.target.closest("fieldset") ?? criteria.find((each) => !one("input:checked", each)) ?? criteria[0];
    const answer = all("input", criterion).find((each) => each.dataset.key === event.key.toLowerCase());
    const sound = one("audio");
    if (answer) {
      answer.checked = true;
      enter(criteria[criteria.indexOf(criterion) + 1] ?? criterion);
    } else if (event.key === " " && sound && !event.target.closest("audio, button, summary")) {
      if (sound.paused) sound.play().catch(() => {});
      else sound.pause();
    } else if (event.key === "[" || event.key === "]") {
      one(event.key === "[" ? "[rel=prev]" : "[rel=next]")?.click();
    } else if (event.key === "Enter" && !event.target.closest("a, button, summary, audio")) {
      form.requestSubmit();
    } else {
      return;
    }
    event.preventDefault();
  });
})();
