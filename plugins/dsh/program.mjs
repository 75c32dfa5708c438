// Calls the summa program, which makes every decision.
import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'

/** dsh's objects, for which it publishes no types that a single file could import. @typedef {any} Host */
/**
 * @typedef {object} Reply
 * @property {string} [context]
 * @property {string} [user_notice]
 * @property {string} [refusal]
 * @property {object[]} [content]
 * @property {{packet: string, keep_from: number}} [takeover]
 * @property {boolean} [compaction_due]
 * @property {boolean} [folds]
 * @property {number} [takeover_threshold]
 * @property {boolean} [summaries_due]
 * @property {import('./writer.mjs').Job} [job]
 */

export const HOOK_MS = 6_000
// After a hook has hung, the next ones are skipped for this long rather than slow every step.
const REST_MS = 60_000

export class Program {
  #restingUntil = 0

  /** @param {Host} ctx */
  constructor(ctx) {
    this.ctx = ctx
    /** @type {{program: string, data_folder?: string}} */
    this.settings = JSON.parse(readFileSync(new URL('summa.json', import.meta.url), 'utf8'))
  }

  /**
   * Resolves to stdout, or rejects with the reason why there is none.
   * @param {string[]} args
   * @param {unknown} input
   * @param {number} ms
   * @param {AbortSignal} [signal]
   * @returns {Promise<string>}
   */
  run(args, input, ms, signal) {
    return new Promise((resolve, reject) => {
      const { program, data_folder: folder } = this.settings
      const given = JSON.stringify(input)
      const child = spawn(program, args, {
        env: { ...process.env, ...(folder && { SUMMA_DIR: folder }) },
        windowsHide: true,
        signal,
      })
      let [stdout, stderr] = ['', '']
      child.stdout.setEncoding('utf8').on('data', text => (stdout += text))
      child.stderr.setEncoding('utf8').on('data', text => (stderr += text))
      // Writing fails if the program exits without reading its input. Its exit status reports the problem.
      child.stdin.on('error', () => {}).end(given)
      const timer = setTimeout(() => {
        this.#restingUntil = Date.now() + REST_MS
        child.kill('SIGKILL')
        for (const stream of child.stdio) stream?.destroy()
        reject(new Error(`summa gave no answer within ${ms / 1000} seconds; run \`summa doctor\``))
      }, ms)
      child.on('error', error => {
        clearTimeout(timer)
        reject(new Error(`cannot run summa (${error.message}); run \`cargo run --release -- setup\` in its repository`))
      })
      child.on('close', status => {
        clearTimeout(timer)
        if (status === 0) resolve(stdout)
        else reject(new Error(stderr.trim() || 'summa failed; run `summa doctor`'))
      })
    })
  }

  /**
   * The reply to an event, which is empty if anything fails.
   * @param {string} event
   * @param {Host} session
   * @param {object} [fields]
   * @returns {Promise<Reply>}
   */
  async hook(event, session, fields = {}, ms = HOOK_MS) {
    if (Date.now() < this.#restingUntil) return {}
    const reply = await this.safely(async () => {
      const route = session.requestHeader()?.config
      const input = {
        event,
        session: session.id,
        cwd: session.header.cwd ?? process.cwd(),
        working_folder: this.ctx.get('workingDirectory')?.get(session),
        transcript: this.ctx.get('sessionPersistence')?.locate?.(session.header)?.path,
        model: route && `${route.provider}/${route.model}`,
        ...fields,
      }
      // summa reads the transcript from disk, so the newest events must be flushed first.
      await this.safely(() => this.ctx.sessions.flush(session))
      return JSON.parse((await this.run(['hook', 'dsh'], input, ms)) || '{}')
    })
    return reply ?? {}
  }

  /**
   * A listener that throws ends dsh's turn, so all of summa's work runs through here.
   * @template T
   * @param {() => T} work
   * @returns {Promise<Awaited<T> | undefined>}
   */
  async safely(work) {
    try {
      return await work()
    } catch (error) {
      this.ctx.logger.warn(`summa: ${error}`)
      return undefined
    }
  }
}

/** @param {string} text */
export const blocks = text => [{ type: 'text', text }]
