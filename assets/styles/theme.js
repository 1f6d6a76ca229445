// Plots in the dark theme, on a page or in a report. DARK gives each palette colour's dark twin.
const classes = document.documentElement.classList

// Every line, fill and label that Bokeh paints passes through color2css, as text or as a packed number.
function themePlots() {
  const colours = Bokeh.require("core/util/color")
  const { color2css, color2rgba, encode_rgba } = colours
  const twins = new Map()
  for (const [light, dark] of Object.entries(DARK)) {
    const packed = encode_rgba(color2rgba(light))
    for (const spelling of [light, packed, packed >>> 0]) twins.set(spelling, dark)
  }
  colours.color2css = (colour, alpha) => color2css((classes.contains("dark") && twins.get(colour)) || colour, alpha)
}
