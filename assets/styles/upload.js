// Sends chosen or dropped files to the server. See app/upload/dropzone.py.

const PIECE = 1 << 20
const LABEL = "Choose or drop files"

function encoded(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1))
    reader.onerror = reject
    reader.readAsDataURL(blob)
  })
}

export function render({ model }) {
  // Cookies do not tell ports apart, and two servers may be running.
  document.cookie = `${model.cookie}_${location.port}=${model.token}; path=${location.pathname}; samesite=strict`
  const zone = document.createElement("label")
  zone.className = "drop"
  zone.innerHTML = `<input type="file" multiple><span>${LABEL}</span>`
  const [input, words] = zone.children
  let answered = () => {}
  let queue = Promise.resolve()
  model.on("answer", () => answered(model.answer[1]))
  const ask = (...message) => new Promise((resolve) => ((answered = resolve), model.send_msg(message)))

  async function send(files) {
    try {
      for (const file of files) {
        let wanted = await ask("begin", file.name, file.size)
        for (let at = 0; wanted && at < file.size; at += PIECE) {
          words.textContent = `Sending: ${Math.round((100 * at) / file.size)}%`
          wanted = await ask("piece", await encoded(file.slice(at, at + PIECE)))
        }
      }
      words.textContent = LABEL
    } catch {
      words.textContent = "That could not be read. Zip a folder first."
    }
    await ask("done")
  }

  function take([...files]) {
    if (files.length) queue = queue.then(() => send(files))
  }

  input.addEventListener("change", () => (take(input.files), (input.value = "")))
  document.addEventListener("dragover", (event) => event.preventDefault())
  document.addEventListener("drop", (event) => (event.preventDefault(), take(event.dataTransfer.files)))
  return zone
}
