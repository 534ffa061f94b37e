// The map's colors in the light and the dark theme. Printing uses the light one.

const THEMES = {
  light: { name: "light", background: "#ffffff", text: "#1c2430", missing: data.missingColor },
  dark: { name: "dark", background: "#1a2029", text: "#e6eaf0", missing: "#414a58" },
};
const FONT_FAMILY = getComputedStyle(document.body).fontFamily;
const THEME_KEYS = ["isDark", "isPrinting"];
const MIN_DARK_THEME_LUMA = 90;

const getTheme = (state) => (state.isDark && !state.isPrinting ? THEMES.dark : THEMES.light);

// Lighten the colors that would vanish on the dark background.
function adaptColor(color, theme) {
  if (color === data.missingColor) return theme.missing;
  const [red, green, blue] = [1, 3, 5].map((offset) => parseInt(color.slice(offset, offset + 2), 16));
  if (theme === THEMES.light || 0.3 * red + 0.59 * green + 0.11 * blue >= MIN_DARK_THEME_LUMA) return color;
  return `#${[red, green, blue].map((value) => Math.min(255, value + 45).toString(16)).join("")}`;
}

const adaptColors = memoizeLast((coloring, theme) => coloring.colors.map((color) => adaptColor(color, theme)));
const getColors = (state) => adaptColors(getColoring(state), getTheme(state));

addView(THEME_KEYS, (state) => {
  document.documentElement.style.colorScheme = getTheme(state).name;
  for (const swatch of document.querySelectorAll("[data-color]")) {
    swatch.style.background = adaptColor(swatch.dataset.color, getTheme(state));
  }
});
