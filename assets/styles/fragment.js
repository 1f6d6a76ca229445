// Shows the server's HTML, and reports each named button or field. See app/fragment.py.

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
  slider.style.setProperty("--filled", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min)}%`)
}

export function render({ model }) {
  const root = document.createElement("div")
  let editing = null

  function show() {
    const template = document.createElement("template")
    template.innerHTML = model.html
    patch(root, template.content)
    for (const field of root.querySelectorAll("input, select")) {
      if (field.name === editing) continue
      if (field.type === "checkbox") field.checked = field.defaultChecked
      else field.value = field.dataset.value ?? field.defaultValue
      if (field.type === "range") fill(field)
    }
  }

  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[name]")
    if (button) model.send_msg([button.name, button.value])
  })
  root.addEventListener("input", ({ target }) => {
    editing = target.name
    if (target.type === "range") {
      fill(target)
      target.parentNode.querySelector("input[type=text]").value = target.value
    }
  })
  root.addEventListener("change", ({ target }) => {
    editing = null
    model.send_msg([target.name, String(target.type === "checkbox" ? target.checked : target.value)])
  })
  root.addEventListener("focusout", () => (editing = null))
  model.on("html", show)
  model.on("revision", show)
  show()
  return root
}
