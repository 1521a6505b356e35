// Keys only move about. Changing the library always takes a button.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const entries = [...document.querySelectorAll('main [tabindex="-1"]')];
    const current = entries.findIndex((entry) => entry.contains(document.activeElement));
    entries[Math.max(current + step, 0)]?.focus();
  } else if (event.key === "/") {
    event.preventDefault();
    document.querySelector('[type="search"]')?.focus();
  } else {
    document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
  }
});

// A double click's second half may land on the next page, where another button can lie under the pointer.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.target.matches(".toast .close")) {
    event.preventDefault();
    event.target.closest(".toast").remove();
  }
});

addEventListener("change", ({ target }) => target.matches(".filters select") && target.form.requestSubmit());

// A result that was shown is no longer that of the choices.
addEventListener("input", ({ target }) => target.closest("article")?.querySelector(".result")?.remove());

// After an action, its entry is where it was in the window. Without this script, it is at the top.
addEventListener("submit", ({ target: form }) => {
  const at = form.elements.at?.value;
  if (at === undefined) return;
  const top = document.getElementById(at)?.getBoundingClientRect().top;
  sessionStorage.place = JSON.stringify({ at, top, y: scrollY });
});

addEventListener("load", () => {
  const { at, top, y } = JSON.parse(sessionStorage.place ?? "{}");
  delete sessionStorage.place;
  if (y === undefined) return;
  const entry = document.getElementById(at);
  const shift = entry && top !== undefined && entry.getBoundingClientRect().top - top;
  scrollTo(0, shift === null || shift === false ? y : scrollY + shift);
  document.querySelector(".result")?.scrollIntoView({ block: "nearest" });
});
