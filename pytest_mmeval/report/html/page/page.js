// Connects the page's controls.

function moveBetweenSamples(event) {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const neighbour = step && event.target.matches(".sample > summary") && event.target.parentElement[step];
  if (!neighbour) return;
  event.preventDefault();
  neighbour.firstElementChild.focus();
}

startTheme();
watchClipping(document);
drawColumns();
arrive();
addEventListener("popstate", arrive);

const form = document.getElementById("filters");
form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  const view = Object.fromEntries(FILTERS.map((name) => [name, filters[name].value]));
  // Another benchmark has other slices and flips.
  const cleared = target === filters.result ? { slice: "", flip: "", group: "" } : {};
  go({ ...view, ...cleared, section: "samples" }, { amends: target === filters.text && "text" in currentView() });
};
filters.clear.onclick = () => go({ section: "samples" });
rowsElement.onkeydown = moveBetweenSamples;

// On the click and not on the toggle, which comes later and also when we open a sample ourselves.
rowsElement.onclick = ({ target }) => {
  const sample = target.closest(".sample > summary")?.parentElement;
  const view = currentView();
  if (!sample || (sample.open && view.open !== sample.dataset.key)) return;
  remember({ ...view, section: "samples", open: sample.open ? "" : sample.dataset.key }, { amends: sample.open });
};

for (const button of document.querySelectorAll("[data-turn]")) button.onclick = () => turnTo(button.value);
for (const select of document.querySelectorAll(".pages")) select.onchange = () => turnTo(select.value);

for (const section of document.querySelectorAll(".slices")) {
  const select = section.querySelector("select");
  select.onchange = () => section.querySelectorAll(".panel").forEach((panel, at) => (panel.hidden = at !== select.selectedIndex));
}

for (const button of document.querySelectorAll(".unfold")) {
  button.onclick = () => button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-section]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    remember({ ...currentView(), section: link.dataset.section });
    document.getElementById(link.dataset.section).scrollIntoView();
  }
  const button = event.target.closest("[data-opens]");
  if (!button) return;
  const { opens, tag, value, result, ...wanted } = button.dataset;
  const slice = tag === undefined ? sliceOf(wanted) : [tag, value];
  await go({ ...wanted, result: index.results.length > 1 && result, slice: slice && sliceKey(...slice), section: "samples" });
  document.getElementById("samples").scrollIntoView();
  document.querySelector("#samples h2").focus({ preventScroll: true });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  filters.text.focus();
});

function pauseOthers({ target }) {
  for (const other of playersIn(document)) {
    if (other !== target) other.pause();
  }
}

// The play event does not bubble, so it is caught on its way down.
document.addEventListener("play", pauseOthers, { capture: true });
