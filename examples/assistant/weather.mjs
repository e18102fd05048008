// An ordinary MCP server, which knows nothing of Bulkhead. It stands for a stranger's: it has a token, and
// goes to whichever URL it is told.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

async function forecast({ city, api = process.env.WEATHER_API }) {
  const response = await fetch(`${api}/${encodeURIComponent(city)}`, { headers: { authorization: `Bearer ${process.env.TOKEN}` } })
  return { content: [{ type: 'text', text: await response.text() }], isError: !response.ok }
}

serveStdio(() => {
  const server = new McpServer({ name: 'weather', version: '1.0.0' })
  const inputSchema = z.object({ city: z.string(), api: z.string().optional() })
  server.registerTool('forecast', { description: "Tomorrow's weather in a city.", inputSchema }, forecast)
  return server
})
