// The browser's end of app/live/link.py. `key`, `resumes`, `gate`, `sent` and `painted` come from there.

const doc = gate.document
const stored = `dustlab run ${location.pathname}`
const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload"
let earlier = ""
try {
  // A link with settings of its own opens those, unless it is only being reloaded.
  if (resumes && (reloaded || !location.search)) earlier = sessionStorage.getItem(stored) ?? ""
  if (resumes) sessionStorage.setItem(stored, key)
} catch {} // storage may be forbidden, as in a notebook's frame

const query = new URLSearchParams({ key, earlier, reloaded: reloaded ? "1" : "" })
const socket = new WebSocket(`${location.origin.replace("http", "ws")}/frames?${query}`)
socket.binaryType = "arraybuffer"
let waiting = null
let leaving = false

function show() {
  // The rest of the frame comes through Bokeh's own socket, and may be behind.
  if (!waiting || gate.tags[0] < waiting.gate) return
  const { events, buffers, stamp } = waiting
  waiting = null
  sent.setv({ tags: stamp }, { sync: false })
  // Bokeh paints in the next animation frame, and the timeout runs once that is over.
  requestAnimationFrame(() =>
    setTimeout(() => {
      painted.setv({ tags: stamp }, { sync: false })
      if (socket.readyState === WebSocket.OPEN) socket.send(String(stamp[0]))
    }),
  )
  doc.apply_json_patch({ events }, buffers)
}

socket.onmessage = ({ data }) => {
  let end = 4 + new DataView(data).getUint32(0, true)
  waiting = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, end - 4)))
  waiting.buffers = new Map(waiting.sizes.map((size, id) => [`${id}`, data.slice(end, (end += size))]))
  show()
}
gate.properties.tags.change.connect(() => queueMicrotask(show))

async function lost() {
  if (leaving) return
  leaving = true
  socket.close(4000)
  document.body.classList.add("offline")
  while (resumes) {
    await new Promise((wake) => setTimeout(wake, 1000))
    if (document.hidden) continue
    const answer = await fetch("/starting", { signal: AbortSignal.timeout(5000) }).catch(() => null)
    if (answer) return location.reload()
  }
}
socket.onclose = lost
doc.on_event("connection_lost", lost)
addEventListener("pagehide", () => (leaving = true))
addEventListener("pageshow", ({ persisted }) => persisted && location.reload())
