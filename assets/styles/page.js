// What every page shares: themes, presenting and keys. It follows theme.js.
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", PageUp: "Page Up", PageDown: "Page Down" }

// Any button with aria-keyshortcuts in one of these is pressed by those keys. Fragments add themselves.
window.keyedParts = new Set([document])
const keyed = () => [...window.keyedParts].flatMap((part) => [...part.querySelectorAll("[aria-keyshortcuts]")])
const keysOf = (button) => button.getAttribute("aria-keyshortcuts").split(" ")

function remembered(use) {
  try {
    return use(localStorage)
  } catch {
    return null // a browser may forbid storage
  }
}

const chosen = remembered((store) => store.getItem("dustlab-theme"))
classes.toggle("dark", chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches)
classes.toggle("bare", location.pathname.endsWith("/talk"))

function repaint() {
  for (const view of Bokeh.index.all_views()) {
    if (!view.request_repaint) continue
    view.invalidate_layout()
    view.request_repaint()
  }
}

function present(on) {
  classes.toggle("presenting", on)
  classes.toggle("bare", on || location.pathname.endsWith("/talk"))
  if (on) document.documentElement.requestFullscreen?.().catch(() => {})
  else if (document.fullscreenElement) document.exitFullscreen()
  repaint()
}

function listKeys() {
  const dialog = document.getElementById("key-list")
  if (dialog.open) return dialog.close()
  const element = (tag, ...children) => {
    const made = document.createElement(tag)
    made.append(...children)
    return made
  }
  const lines = keyed().reverse().flatMap((button) => [
    element("dd", button.title || button.textContent),
    element("dt", ...keysOf(button).map((key) => element("kbd", KEY_NAMES[key] ?? key))),
  ])
  dialog.querySelector("dl").replaceChildren(...lines.reverse())
  dialog.showModal()
}

const actions = {
  dark() {
    const dark = classes.toggle("dark")
    remembered((store) => store.setItem("dustlab-theme", dark ? "dark" : "light"))
    repaint()
  },
  presenting: () => present(!classes.contains("presenting")),
  settings: () => classes.toggle("bare"),
  blank: () => classes.toggle("blank"),
  keys: listKeys,
}

// A focused control keeps the keys that it needs, but a clicker's keys always turn the page.
function needs(control, key) {
  if (key.startsWith("Page") || !control.matches) return false
  if (control.matches("[type=range]")) return /^(Arrow|Home|End)/.test(key)
  if (control.matches("button, summary, a, [type=checkbox], [type=radio], [type=file]")) return key === "Space"
  return control.matches("input, select, textarea") || control.isContentEditable
}

document.addEventListener("keydown", (event) => {
  if (!event.key || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return
  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key
  const listing = document.getElementById("key-list").open
  if ((listing && key !== "?") || needs(event.composedPath()[0], key)) return
  if (key === "Escape" && classes.contains("presenting")) return present(false)
  // A clicker's "start" button sends F5, which would reload the page.
  if (key === "F5" && (classes.contains("presenting") || location.pathname.endsWith("/talk"))) {
    event.preventDefault()
    return present(true)
  }
  const button = keyed().find((one) => keysOf(one).includes(key))
  if (button?.id !== "blank") classes.remove("blank")
  if (!button) return
  event.preventDefault()
  button.click()
})
document.addEventListener("fullscreenchange", () => document.fullscreenElement || present(false))
document.addEventListener("DOMContentLoaded", () => {
  for (const [id, action] of Object.entries(actions)) document.getElementById(id).onclick = action
  document.addEventListener("pointerdown", () => classes.remove("blank"))
  themePlots()
})
