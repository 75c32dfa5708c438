// Lets summa fold, or take a compaction over. dsh's own engine stays mounted, and compacts whenever summa declines.
import { blocks } from './program.mjs'

/** @typedef {import('./program.mjs').Host} Host */

const TAKEOVER_MS = 30_000
const PACKET = '[summa] Compacted conversation'

export class Takeover {
  /** @type {Host} */
  #engine
  /** The sessions for which the fold or takeover is on. @type {WeakSet<Host>} */
  #watched = new WeakSet()
  /** @type {WeakMap<Host, string>} */
  #packets = new WeakMap()

  /**
   * @param {Host} ctx
   * @param {import('./program.mjs').Program} summa
   */
  constructor(ctx, summa) {
    this.ctx = ctx
    this.summa = summa
  }

  async mount() {
    const { ctx } = this
    const { BasicCompactionEngine } = await ctx.loader.import('@deepseek-ai/dsh-compaction-basic')
    const packets = this.#packets
    const mounted = (/** @type {Host} */ engine) => (this.#engine = engine)
    class Engine extends BasicCompactionEngine {
      /** @param {Host} scope */
      constructor(scope) {
        super(scope, { auto: false })
        mounted(this)
      }

      /** @type {(input: Host, agent: Host) => Promise<object>} */
      async summarize(_input, agent) {
        return { summary: blocks(packets.get(agent.session) ?? ''), provider: 'summa', model: 'none' }
      }
    }
    await ctx.isolate('compaction').plugin(Engine)
    ctx.on('llm/stream', (/** @type {Host} */ options, /** @type {() => Host} */ next) =>
      options.purpose === 'compaction' ? this.#answerHost(options, next) : this.#send(options, next),
    )
  }

  /** Names the feature that a fold needs and this version of dsh lacks, if there is one. */
  get lacks() {
    return typeof this.#engine?.compactRegion === 'function' ? undefined : 'no compactRegion'
  }

  /**
   * @param {import('./program.mjs').Reply} reply
   * @param {Host} session
   */
  notice(reply, session) {
    if (reply.folds || reply.takeover_threshold) this.#watched.add(session)
    else this.#watched.delete(session)
  }

  /**
   * Compacts if summa says that a compaction is due. summa chooses both the packet and the messages to
   * keep.
   * @param {Host} agent
   * @param {AbortSignal} signal
   */
  async beforeStep(agent, signal) {
    const { session } = agent
    if (!this.#engine || !this.#watched.has(session)) return
    if ((await this.summa.hook('sync', session, this.#sizes(session))).compaction_due !== true) return
    const { takeover, nodes, notice } = await this.#ask(session, { host_is_compacting: false })
    if (!takeover) return
    this.#packets.set(session, takeover.packet)
    await this.#engine.compactRegion(nodes[0].seq, nodes[takeover.keep_from - 1].seq, agent, signal)
    if (notice) console.error(notice)
  }

  /**
   * Leaves out the thinking from before summa's packet, whose signatures cover what the packet replaced.
   * dsh's log cannot replace a model's message and its request is frozen, so a changed copy is sent in its place.
   * @param {Host} options
   * @param {() => Host} next
   */
  #send(options, next) {
    let messages
    try {
      // DeepSeek's models refuse a request that lacks the thinking of earlier calls.
      const stale = /deepseek/i.test(options.model) ? [] : keptIds(this.ctx.sessions.get(options.sessionId))
      const isStale = (/** @type {Host} */ message) => stale.includes(message.id) && message.content.some(isThinking)
      if (options.messages.some(isStale))
        messages = options.messages.map((/** @type {Host} */ it) => (isStale(it) ? withoutThinking(it) : it))
    } catch (error) {
      this.ctx.logger.warn(`summa: ${error}`)
    }
    return messages ? this.ctx.llm.stream({ ...options, messages }) : next()
  }

  /**
   * For `/compact` and an overflow, dsh has chosen what stays, and summa answers in the model's place.
   * @param {Host} options
   * @param {() => Host} next
   */
  async *#answerHost(options, next) {
    const replaced = options.messages.map((/** @type {Host} */ message) => message.id)
    const answer = await this.summa.safely(() =>
      this.#ask(this.ctx.sessions.get(options.sessionId), { host_is_compacting: true, replaced }),
    )
    const text = answer?.takeover?.packet
    if (typeof text !== 'string') return yield* next()
    if (answer?.notice) console.error(answer.notice)
    yield { type: 'block-start', index: 0, blockType: 'text' }
    yield { type: 'text-delta', index: 0, text }
    yield { type: 'block-end', index: 0, block: blocks(text)[0] }
    yield { type: 'finish', reason: { kind: 'stop' } }
  }

  /** @param {Host} session */
  #sizes(session) {
    return {
      context_tokens: Math.round(this.ctx.get('tokenMeter').measure(session).totalTokens),
      window_tokens: session.requestContext()?.contextWindow,
      answer_tokens: session.requestHeader()?.config.maxTokens,
    }
  }

  /**
   * @param {Host} session
   * @param {object} fields
   */
  async #ask(session, fields) {
    const measured = this.ctx.get('tokenMeter').measure(session)
    const nodes = measured.nodes.map((/** @type {Host} */ { seq, tokens }) => ({ tokens, ...node(session, seq) }))
    if (nodes[0]?.type === 'system/message') nodes.shift()
    const reply = await this.summa.hook('takeover', session, { nodes, ...this.#sizes(session), ...fields }, TAKEOVER_MS)
    return { takeover: reply.takeover, nodes, notice: reply.user_notice }
  }
}

/** @type {(session: Host, seq: number) => {seq: number, type: string, message: Host}} */
function node(session, seq) {
  const { type, data } = session.eventAt?.(seq) ?? session.events[seq]
  return { seq, type, message: data.message ?? data }
}

/**
 * The ids of the messages that stayed when summa's packet replaced those before them.
 * @param {Host} session
 */
function keptIds(session) {
  const nodes = [...(session?.surface.nodes ?? [])].map(seq => node(session, seq))
  const packet = nodes.find(
    ({ message }) =>
      message.source?.compactionId && message.content.some((/** @type {Host} */ block) => block.text?.includes(PACKET)),
  )
  return nodes.filter(({ seq }) => packet && seq < packet.seq).map(({ message }) => message.id)
}

/** @param {Host} block */
const isThinking = block => block.type === 'reasoning'

/** @param {Host} message */
function withoutThinking(message) {
  const content = message.content.filter((/** @type {Host} */ block) => !isThinking(block))
  return { ...message, content, source: { ...message.source, replayState: undefined } }
}
