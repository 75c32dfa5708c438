// Connects dsh to summa: hooks, native tools, summaries and compaction.
import { HOOK_MS, Program, blocks } from './program.mjs'
import { Takeover } from './takeover.mjs'
import { Writer } from './writer.mjs'

/** @typedef {import('./program.mjs').Host} Host */
/** @typedef {import('./program.mjs').Reply} Reply */
/** @typedef {() => Promise<Host>} Next */

const TOOL_MS = 120_000

export const name = 'summa'
export const inject = ['llm', 'loader', 'sessions', 'systemPrompt', 'tools']

/** @param {Host} ctx */
export async function apply(ctx) {
  try {
    const summa = new Program(ctx)
    await listen(ctx, summa)
    await addTools(ctx, summa)
    // A headless dsh has no commands, so the plugin must not depend on them.
    ctx.inject(['commands'], (/** @type {Host} */ { commands }) => addPrivateCommand(commands, summa))
  } catch (error) {
    console.error(`summa is not working: ${error instanceof Error ? error.message : error}`)
  }
}

/**
 * @param {Host} commands
 * @param {Program} summa
 */
function addPrivateCommand(commands, summa) {
  commands.register({
    name: 'summa-private',
    description: 'Store nothing more of this conversation; --off ends that',
    input: { hint: '[--off]' },
    async handler(/** @type {Host} */ { agent: { session }, rawInput }) {
      await summa.safely(() => summa.ctx.sessions.flush(session))
      const flags = rawInput.split(/\s+/).filter(Boolean)
      return summa.run(['private', session.id, '--host', 'dsh', ...flags], {}, TOOL_MS).then(
        answer => ({ kind: 'success', text: answer.trim() }),
        error => ({ kind: 'error', text: error.message }),
      )
    },
  })
}

/**
 * @param {Host} ctx
 * @param {Program} summa
 */
async function addTools(ctx, summa) {
  const [listed, instructions] = await Promise.all(
    ['--list', '--instructions'].map(flag => summa.run(['tool', flag, '--host', 'dsh'], {}, HOOK_MS)),
  )
  /** @type {(args: object, text: string) => object[]} */
  const render = (_args, text) => blocks(text)
  for (const tool of JSON.parse(listed)) {
    ctx.tools.register({
      ...tool,
      output: { schema: { type: 'string' }, render },
      async execute(/** @type {object} */ args, /** @type {Host} */ { agent, signal }) {
        const session = agent?.session
        if (session) await summa.safely(() => ctx.sessions.flush(session))
        const caller = session ? ['--session', session.id, '--cwd', session.header.cwd ?? process.cwd()] : []
        return summa.run(['tool', tool.name, '--host', 'dsh', ...caller], args, TOOL_MS, signal)
      },
    })
  }
  ctx.systemPrompt.section({ name, order: 5000, interpolate: false, text: instructions.trim() })
}

/**
 * @param {Host} ctx
 * @param {Program} summa
 */
async function listen(ctx, summa) {
  const { createUserMessage } = await ctx.loader.import('@deepseek-ai/dsh-llm')
  const writer = new Writer(ctx, summa)
  const takeover = new Takeover(ctx, summa)
  await summa.safely(() => takeover.mount())
  /** Each open session, with its queue of background hook calls. @type {Map<Host, Promise<unknown>>} */
  const open = new Map()
  const compacted = new WeakSet()

  /** @type {(session: Host, work: () => Promise<unknown>) => void} */
  const later = (session, work) => {
    const earlier = open.get(session)
    if (earlier) open.set(session, earlier.then(() => summa.safely(work)))
  }
  /** @param {Host} session */
  const end = async session => {
    later(session, () => summa.hook('end', session))
    await open.get(session)
    open.delete(session)
  }
  /** @type {(session: Host, replies: Reply[]) => Host[]} */
  const contexts = (session, replies) => {
    // `source` must have the form that the session's log version uses, or a later dsh refuses to open it.
    const source = session.header.version < 4 ? { kind: 'plugin', plugin: name } : { kind: `plugin:${name}` }
    return replies.flatMap(({ context }) =>
      typeof context === 'string' ? [createUserMessage({ content: blocks(context), source })] : [],
    )
  }

  /** @param {Host} session */
  async function start(session) {
    if (open.has(session)) return open.get(session)?.then(() => [])
    open.set(session, Promise.resolve())
    const reason = session.requestHeader() ? 'resume' : 'new'
    const reply = await summa.hook('start', session, { reason, lacks: takeover.lacks })
    if (reply.user_notice) console.error(reply.user_notice)
    takeover.notice(reply, session)
    return [reply]
  }

  // Prepended, so that a takeover comes before dsh's own compaction, and the restored state after it.
  ctx.on(
    'agent/pre-step',
    async (/** @type {Host} */ { agent, messages, step, signal }, /** @type {Next} */ next) => {
      const { session } = agent
      const replies = (await summa.safely(() => start(session))) ?? []
      await summa.safely(() => takeover.beforeStep(agent, signal))
      const decision = await next()
      if (decision.kind !== 'enter' || (step === 1 && decision.messages.length === 0)) return decision
      const added = await summa.safely(async () => {
        const prompted = messages.some((/** @type {Host} */ message) => message.source?.kind === 'user')
        if (compacted.delete(session) || prompted) {
          await open.get(session)
          const reply = await summa.hook(prompted ? 'prompt' : 'step', session)
          takeover.notice(reply, session)
          replies.push(reply)
        }
        return contexts(session, replies)
      })
      return { ...decision, messages: [...decision.messages, ...(added ?? [])] }
    },
    { prepend: true },
  )

  ctx.on('tools/pre-execute', async (/** @type {Host} */ exec, /** @type {Next} */ next) => {
    const path = exec.name === 'write' && exec.agent && exec.arguments?.file_path
    const { refusal } = path ? await summa.hook('before_write', exec.agent.session, { path }) : {}
    return typeof refusal === 'string' ? { kind: 'deny', reason: refusal } : next()
  })

  /** @type {(exec: Host, result: Host, next: Next) => Promise<Host>} */
  const afterTool = async (exec, result, next) => {
    const decision = await next()
    // A call with a parent is inside a script, which needs the whole result.
    if (decision.kind !== 'accept' || 'value' in decision || !exec.agent || exec.parent) return decision
    const changed = await summa.safely(async () => {
      const { session } = exec.agent
      const reply = await summa.hook('tool_done', session, {
        call_id: exec.callId,
        tool: exec.name,
        arguments: exec.arguments,
        content: decision.content ?? result.content,
        value: !decision.content && ['bash', 'pwsh', 'grep'].includes(exec.name) ? result.value : undefined,
      })
      writer.notice(reply, session)
      return {
        ...(Array.isArray(reply.content) && { content: reply.content }),
        additionalContexts: [...(decision.additionalContexts ?? []), ...contexts(session, [reply])],
      }
    })
    return { ...decision, ...changed }
  }
  ctx.on('tools/post-execute', afterTool)

  ctx.on('session/event', (/** @type {Host} */ session, /** @type {Host} */ event) => {
    if (event.type === 'turn/end') {
      later(session, async () => writer.notice(await summa.hook('turn_end', session), session))
    } else if (event.type === 'compaction/summary') {
      compacted.add(session)
      later(session, () => summa.hook('compacted', session))
    }
  })
  ctx.on('session/disposed', end)
  // This cleanup callback is the plugin's only notice that dsh is exiting.
  ctx.effect(() => () => {
    writer.stop()
    return Promise.all([...open.keys()].map(end))
  })
}
