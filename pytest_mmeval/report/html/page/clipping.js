// A box that holds more than it shows says so. Phones and some desktops draw no scroll bar, so it would look whole.

const CLIPPING = ".text, .turns, .facts dd, .alert, .alert .lines, .scrolls";

function offerRest(box) {
  const button = box.querySelector(":scope > .rest");
  if (box.scrollHeight <= box.clientHeight + 2) return button?.remove();
  if (button) return;
  const showAll = ({ target }) => {
    box.style.maxHeight = "none";
    target.remove();
    // The keyboard goes on from here, and not from the top of the page.
    box.tabIndex = -1;
    box.focus({ preventScroll: true });
  };
  box.append(h("button.rest", { type: "button", onclick: showAll }, `Show all ${box.dataset.holds ?? "of it"}`));
}

function hintAtColumns(box) {
  box.querySelector(":scope > .sideways")?.remove();
  if (box.scrollWidth > box.clientWidth + 2) box.prepend(h("p.sideways.small.muted", {}, "Scroll sideways for more columns →"));
}

const clippingObserver = new ResizeObserver((entries) => {
  // In the next frame, as a box may not change its size while it is being observed.
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      if (target.matches(".scrolls")) hintAtColumns(target);
      else offerRest(target);
    }
  });
});

function watchClipping(root) {
  for (const box of root.querySelectorAll(CLIPPING)) {
    if (box.matches(".scrolls") || getComputedStyle(box).maxHeight !== "none") clippingObserver.observe(box);
  }
}
