// The theme follows the system until the reader picks the other one, which then holds for every report.

const THEME_KEY = "mmeval-theme";

function storedTheme() {
  try {
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null; // a sandboxed page has no storage
  }
}

function storeTheme(theme) {
  try {
    if (theme) localStorage.setItem(THEME_KEY, theme);
    else localStorage.removeItem(THEME_KEY);
  } catch {
    // The choice then lasts as long as the page is open.
  }
}

function startTheme() {
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  let chosen = ["dark", "light"].find((theme) => theme === storedTheme());
  const apply = () => {
    root.style.colorScheme = chosen ?? "";
    root.dataset.theme = chosen ?? systemTheme();
    button.textContent = root.dataset.theme === "dark" ? "Light" : "Dark";
  };
  button.onclick = () => {
    const other = (chosen ?? systemTheme()) === "dark" ? "light" : "dark";
    chosen = other === systemTheme() ? undefined : other;
    storeTheme(chosen);
    apply();
  };
  system.onchange = apply;
  apply();
}
