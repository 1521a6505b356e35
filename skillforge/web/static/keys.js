// Keys only move about. Changing the library always takes a button.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const entries = [...document.querySelectorAll('main [tabindex="-1"]')];
    const current = entries.findIndex((entry) => entry.contains(document.activeElement));
    entries[Math.max(current + step, 0)]?.focus();
  } else {
    document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
  }
});
