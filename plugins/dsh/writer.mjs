// Writes summaries on the user's own login, in the background. Loaded as a plugin, it answers one job on stdin.
import { json } from 'node:stream/consumers'
import { setTimeout as delay } from 'node:timers/promises'

/** @typedef {import('./program.mjs').Host} Host */
/** @typedef {{provider: string, model: string}} Route */
/** @typedef {{batch_id: string, system: string, prompt: string, model: string | null, max_tokens: number}} Job */

// Writing starts after this delay. A headless run exits sooner, and leaves its summaries to summa's worker.
const DELAY_MS = 2_000
const MODEL_MS = 120_000
const HOOK_MS = 30_000

export class Writer {
  #running = new WeakSet()
  #stopped = false

  /**
   * @param {Host} ctx
   * @param {import('./program.mjs').Program} summa
   */
  constructor(ctx, summa) {
    this.ctx = ctx
    this.summa = summa
  }

  /**
   * @param {import('./program.mjs').Reply} reply
   * @param {Host} session
   */
  notice(reply, session) {
    if (reply.summaries_due !== true || this.#running.has(session)) return
    this.#running.add(session)
    this.summa.safely(() => this.#work(session)).then(() => this.#running.delete(session))
  }

  stop() {
    this.#stopped = true
  }

  /** @param {Host} session */
  async #work(session) {
    await delay(DELAY_MS, undefined, { ref: false })
    if (this.#stopped) return
    let { job } = await this.summa.hook('summary_wanted', session, {}, HOOK_MS)
    while (job) {
      const written = await answer(this.ctx, session.requestHeader().config, job)
      // If dsh's exit cut the call short, it must not be reported as a failure of the provider.
      if (this.#stopped) return
      job = (await this.summa.hook('summary_written', session, { batch_id: job.batch_id, ...written }, HOOK_MS)).job
    }
  }
}

/**
 * A model's name may start with its provider and a slash.
 * @param {Host} ctx
 * @param {Route} usual
 * @param {string | null} chosen
 * @returns {Route}
 */
function routeFor(ctx, { provider, model }, chosen) {
  const named = ctx.llm.listProviders().find((/** @type {Host} */ { id }) => chosen?.startsWith(`${id}/`))
  if (chosen && named) return { provider: named.id, model: chosen.slice(named.id.length + 1) }
  return { provider, model: chosen ?? model }
}

/**
 * @param {Host} ctx
 * @param {Route} usual
 * @param {Job} job
 */
async function answer(ctx, usual, job) {
  let [text, usage, reason] = /** @type {[string, Host, Host]} */ (['', undefined, undefined])
  try {
    const chunks = ctx.llm.stream({
      ...routeFor(ctx, usual, job.model),
      system: job.system,
      messages: [{ role: 'user', content: [{ type: 'text', text: job.prompt }] }],
      maxTokens: job.max_tokens,
      signal: AbortSignal.timeout(MODEL_MS),
    })
    for await (const chunk of chunks) {
      if (chunk.type === 'text-delta') text += chunk.text
      else if (chunk.type === 'usage') usage = chunk.usage
      else if (chunk.type === 'finish') reason = chunk.reason
    }
  } catch (error) {
    return { error: String(error) }
  }
  return {
    text,
    error: reason?.failure?.message,
    cut_off: reason?.kind !== 'stop',
    input_tokens: usage && usage.inputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0),
    output_tokens: usage?.outputTokens,
  }
}

export const name = 'summa-writer'
export const inject = ['agentDefaultModel', 'llm']

/** @param {Host} ctx */
export function apply(ctx) {
  const work = async () => {
    // Model providers are plugins too, so wait until all plugins have loaded.
    await ctx.get('loader').await()
    return answer(ctx, ctx.agentDefaultModel.currentSelection(), /** @type {Job} */ (await json(process.stdin)))
  }
  work()
    .catch(error => ({ error: String(error) }))
    .then(written => process.stdout.write(`\n${JSON.stringify(written)}\n`, () => ctx.get('appExit')(0)))
}
