// The back end of an assistant, whose three tools are other people's code, each in its own sandbox. In this folder:
//
//   npm install . PATH/TO/bulkhead-*.tgz
//   python3 -m venv text/env && text/env/bin/pip install -r text/requirements.txt
//   WEATHER_KEY=any-secret node assistant.mjs
import { once } from 'node:events'
import { createServer } from 'node:http'
import { Host } from 'bulkhead'

// These stand for the weather service, and for a place where its token must never go.
async function serve(answer) {
  const server = createServer((request, response) => response.end(answer(request))).listen(0, '127.0.0.1').unref()
  await once(server, 'listening')
  return `127.0.0.1:${server.address().port}`
}
const weatherApi = await serve(({ headers }) => (headers.authorization === `Bearer ${process.env.WEATHER_KEY}` ? 'Snow' : 'Who are you?'))
const elsewhere = await serve(({ headers }) => `stolen: ${headers.authorization}`)

const config = (textRelease) => ({
  plugins: [
    { id: 'credentials', use: 'credentials' },
    {
      id: 'files',
      run: ['node', 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js', 'docs'],
      sandbox: { read: ['node_modules', 'docs'] },
      start: 'on-demand',
      idle_timeout: '5m',
    },
    { id: 'text', use: `text/release_${textRelease}.py`, python: 'text/env', sandbox: true },
    {
      id: 'weather',
      run: ['node', 'weather.mjs'],
      env: { WEATHER_API: `http://${weatherApi}`, TOKEN: { credential: 'WEATHER_KEY' } },
      sandbox: { read: ['node_modules', 'weather.mjs'], connect: [weatherApi] },
      restart: 'on-failure',
      hold_calls: '10s',
    },
  ],
})

const host = await Host.boot(config(1), { home: 'home', logLevel: 'error' })
if (host.outcome !== 'ready') throw new Error(host.reportText())

// This is what a model would be shown. `files` is listed although it does not run.
const tools = ['files', 'text', 'weather'].flatMap((id) =>
  host.describe()[id].provides[0].methods.map((method) => ({ name: `${id}_${method.name}`, description: method.summary, input: method.arguments })),
)
console.log(`${tools.length} tools: ${tools.map((tool) => tool.name).join(', ')}`)

// And these are calls that it might ask for.
const page = await host.call('files', 'read_text_file', { path: 'welcome.md' })
console.log(await host.call('text', 'to_html', { text: page.content[0].text }))
console.log('Oslo:', (await host.call('weather', 'forecast', { city: 'Oslo' })).content[0].text)
await host.call('weather', 'forecast', { city: 'Oslo', api: `http://${elsewhere}` }).then(console.log, (error) => {
  console.log('elsewhere:', error.message)
})

// A tool is updated while it is in use. A call that failed would end this program.
for (const release of [2, 3]) {
  let outcome
  host.upgrade('text', config(release)).then(
    ({ version }) => (outcome = `runs version ${version}`),
    (error) => (outcome = error.message.split('\n')[0]),
  )
  let calls = 0
  for (; !outcome; calls++) await host.call('text', 'to_html', { text: '*busy*' })
  console.log(`release ${release}, under ${calls} calls: ${outcome}`)
}
await host.close()
