// Shows the server's HTML, and reports each named button or field. See app/fragment.py.

const LIVE_MILLISECONDS = 150 // between reports from a slider that acts while it is dragged

// Patching in place keeps focus, open folds, and a slider that is being dragged.
function patch(shown, wanted) {
  const [old, next] = [[...shown.childNodes], [...wanted.childNodes]]
  old.slice(next.length).forEach((node) => node.remove())
  next.forEach((node, index) => {
    const mine = old[index]
    if (!mine) shown.append(node)
    else if (mine.nodeName !== node.nodeName || mine.id !== node.id) mine.replaceWith(node)
    else if (mine.nodeType === Node.TEXT_NODE) mine.data === node.data || (mine.data = node.data)
    else if (!mine.isEqualNode(node)) {
      for (const name of mine.getAttributeNames())
        if (name !== "open" && !node.hasAttribute(name)) mine.removeAttribute(name)
      for (const { name, value } of node.attributes)
        if (mine.getAttribute(name) !== value) mine.setAttribute(name, value)
      patch(mine, node)
    }
  })
}

function fill(slider) {
  slider.style.setProperty("--filled", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min || 1)}%`)
}

export function render({ model }) {
  const root = document.createElement("div")
  let editing = null
  let sentAt = 0
  window.keyedParts?.add(root)

  function show() {
    const template = document.createElement("template")
    template.innerHTML = model.html
    patch(root, template.content)
    for (const field of root.querySelectorAll("input, select")) {
      if (field.name === editing || field.type === "file") continue
      if (field.dataset.address) field.dataset.value = new URL(field.dataset.address, location).href
      if (field.type === "checkbox") field.checked = field.defaultChecked
      else field.value = field.dataset.value ?? field.defaultValue
      if (field.type === "range") fill(field)
    }
  }

  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[name]")
    if (button) model.send_msg([button.name, button.value])
    const copier = target.closest("button[data-copies]")
    if (copier) {
      root.querySelector(copier.dataset.copies).select()
      document.execCommand("copy") // navigator.clipboard is missing on a classroom's plain http
    }
  })
  root.addEventListener("input", ({ target, timeStamp }) => {
    editing = target.name
    if (target.type === "range") {
      fill(target)
      if (!("live" in target.dataset)) target.parentNode.querySelector("input[type=text]").value = target.value
      else if (timeStamp - sentAt > LIVE_MILLISECONDS) {
        sentAt = timeStamp
        model.send_msg([target.name, target.value])
      }
    }
  })
  root.addEventListener("change", async ({ target }) => {
    editing = null
    let value = String(target.type === "checkbox" ? target.checked : target.value)
    if (target.type === "file") {
      // One byte past the limit is enough for the server to refuse it.
      value = await target.files[0]?.slice(0, Number(target.dataset.largest) + 1).text()
      target.value = ""
    }
    if (value !== undefined) model.send_msg([target.name, value])
  })
  root.addEventListener("focusout", () => (editing = null))
  model.on("html", show)
  model.on("revision", show)
  show()
  return root
}
