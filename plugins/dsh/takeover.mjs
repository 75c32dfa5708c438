// Lets summa take a compaction over. dsh's own engine stays mounted, and compacts whenever summa declines.
import { blocks } from './program.mjs'

/** @typedef {import('./program.mjs').Host} Host */

const TAKEOVER_MS = 30_000
// dsh's own pass starts at this share of the window, or sooner to leave this much room.
const HOST_SHARE = 0.8
const HOST_HEADROOM = 65_536

export class Takeover {
  /** @type {Host} */
  #engine
  /** Known only with takeover on. @type {number | undefined} */
  #threshold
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
      options.purpose === 'compaction' ? this.#answerHost(options, next) : next(),
    )
  }

  /** @param {import('./program.mjs').Reply} reply */
  notice(reply) {
    this.#threshold = reply.takeover_threshold ?? this.#threshold
  }

  /**
   * At the threshold, summa chooses both the summary and what stays.
   * @param {Host} agent
   * @param {AbortSignal} signal
   */
  async beforeStep(agent, signal) {
    if (!this.#engine || !this.#threshold) return
    const { session } = agent
    const { totalTokens } = this.ctx.get('tokenMeter').measure(session)
    const window = session.requestContext()?.contextWindow ?? Infinity
    const room = window - (session.requestHeader()?.config.maxTokens ?? 0) - HOST_HEADROOM
    const hostIsDue = totalTokens >= Math.min(window * HOST_SHARE, room > 0 ? room : Infinity)
    if (!hostIsDue && totalTokens < this.#threshold) return
    const { takeover, nodes } = await this.#ask(session, { host_is_compacting: hostIsDue })
    if (!takeover) return
    this.#packets.set(session, takeover.packet)
    await this.#engine.compactRegion(nodes[0].seq, nodes[takeover.keep_from - 1].seq, agent, signal)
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
    yield { type: 'block-start', index: 0, blockType: 'text' }
    yield { type: 'text-delta', index: 0, text }
    yield { type: 'block-end', index: 0, block: blocks(text)[0] }
    yield { type: 'finish', reason: { kind: 'stop' } }
  }

  /**
   * @param {Host} session
   * @param {object} fields
   */
  async #ask(session, fields) {
    const measured = this.ctx.get('tokenMeter').measure(session)
    const nodes = measured.nodes.map((/** @type {Host} */ { seq, tokens }) => {
      const { type, data } = session.eventAt?.(seq) ?? session.events[seq]
      return { seq, tokens, type, message: data.message ?? data }
    })
    if (nodes[0]?.type === 'system/message') nodes.shift()
    const sizes = { context_tokens: measured.totalTokens, window_tokens: session.requestContext()?.contextWindow }
    const { takeover } = await this.summa.hook('takeover', session, { nodes, ...sizes, ...fields }, TAKEOVER_MS)
    return { takeover, nodes }
  }
}
