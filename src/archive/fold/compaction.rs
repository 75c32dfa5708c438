//! Tells a host when to compact, and answers its request to do so.

use anyhow::{Context, Result, bail, ensure};

use super::boundary::Boundary;
use super::policy::{LEAST_GAIN_TOKENS, Policy};
use super::{packet, takeover};
use crate::archive::failures::{self, FailureKind};
use crate::archive::hook_call::Hook;
use crate::hosts::hook::{Moment, Takeover, TakeoverRequest};
use crate::model::{Fact, Fold, Time};
use crate::text::{chars, tokens};

/// From this size on, a fold that frees little would leave the host to compact again at once.
const CROWDED_TOKENS: u64 = 100_000;

#[derive(Clone, Copy, PartialEq)]
enum Trigger {
    /// Carrying the old text has cost as much as a fold would.
    BreakEven,
    /// The context must shrink now: the user asked, or a threshold is reached.
    Demand,
}

impl Hook<'_> {
    /// Counts the requests that only the host's shim knows of.
    pub(in crate::archive) fn note_reported_requests(&mut self) {
        self.session.state.fold.follow_report(&self.event.session.context, self.archive.settings);
    }

    /// Tells the shim whether to ask for a compaction. It uses only the session's state, never the catalog.
    pub(in crate::archive) fn advise_on_compaction(&mut self) {
        let (settings, report) = (self.archive.settings, &self.event.session.context);
        let can_compact = settings.archive && !self.session.state.is_subagent() && report.lacks.is_none();
        if let (Some(lacks), Moment::Start(_)) = (&report.lacks, &self.event.moment)
            && (settings.fold_enabled || settings.takeover_enabled)
        {
            let host = self.host.title();
            let reason =
                format!("this {host} is too old to fold, or too new for summa ({lacks}); update both");
            failures::record(self.archive.folder, self.host.name(), FailureKind::TakeoverDeclined, &reason);
        }
        let size = report.context_tokens.or(self.session.state.fold.meter.context());
        self.reply.takeover_threshold = settings.takeover();
        self.reply.folds = settings.fold_enabled && can_compact;
        self.reply.compaction_due =
            can_compact && size.is_some_and(|size| self.trigger(size, report.window_tokens).is_some());
    }

    pub(in crate::archive) fn take_over(&mut self, request: &TakeoverRequest) {
        self.capture();
        self.session.state.compaction.taken_over = false;
        // Another process holds the conversation's lock. The compaction stays due, so the shim will ask again.
        if !self.session.is_locked() {
            return;
        }
        let size = (request.context_tokens.or(self.session.state.fold.meter.context()))
            .unwrap_or_else(|| request.messages.iter().map(|message| message.tokens).sum());
        let demand = request.host_is_compacting.then_some(Trigger::Demand);
        let Some(trigger) = demand.or_else(|| self.trigger(size, request.window_tokens)) else { return };
        if let Err(reason) = self.compact(request, trigger, size) {
            self.session.state.fold.meter.note_refusal(size);
            let reason = format!("{reason:#}");
            failures::record(self.archive.folder, self.host.name(), FailureKind::TakeoverDeclined, &reason);
        }
    }

    fn fold_policy(&self) -> Policy {
        let state = &self.session.state;
        state.fold.policy(self.archive.settings, state.model.as_deref())
    }

    fn trigger(&self, size: u64, window: Option<u64>) -> Option<Trigger> {
        let (settings, report) = (self.archive.settings, &self.event.session.context);
        let fold = &self.session.state.fold;
        let answers_host = settings.fold_enabled || settings.takeover_enabled;
        let own_threshold = settings.takeover().map(|threshold| threshold.min(self.window_limit(window)));
        let thresholds = [own_threshold, report.host_threshold.filter(|_| answers_host)];
        if thresholds.into_iter().flatten().any(|threshold| size >= threshold) {
            return Some(Trigger::Demand);
        }
        let cache_expired = || report.cache_expired.unwrap_or_else(|| fold.has_cache_expired(Time::now()));
        (settings.fold_enabled && fold.meter.is_due(&self.fold_policy(), size, cache_expired()))
            .then_some(Trigger::BreakEven)
    }

    /// The most tokens that the host lets a context have.
    fn window_limit(&self, window: Option<u64>) -> u64 {
        let margin = self.host.profile().window_margin;
        window.map_or(u64::MAX, |window| window.saturating_sub(margin).max(window / 2))
    }

    /// The error is the reason why the conversation stays as it is.
    fn compact(&mut self, request: &TakeoverRequest, trigger: Trigger, size: u64) -> Result<()> {
        let (settings, state) = (self.archive.settings, &self.session.state);
        let folds = settings.fold_enabled;
        ensure!(folds || settings.takeover_enabled, "`takeover.enabled` is off, and so is `fold.enabled`");
        if let Some(obstacle) = &request.obstacle {
            bail!("{obstacle}");
        }
        ensure!(!state.is_subagent(), "the session is a subagent");
        ensure!(settings.archive, "`archive` is off");
        // Capture sets the cursor only after it has synced the log.
        ensure!(
            state.capture.cursor.is_some_and(|cursor| cursor.position.is_some()),
            "the conversation is not archived to its end"
        );
        let snapshot = self.archive.open_catalog()?;
        let conversation =
            snapshot.catalog.conversation(state.id())?.context("the conversation is not archived")?;
        let rate = state.fold.rate.get();
        let keep = match folds {
            true => tokens_to_keep((settings.fold_keep as f64 / rate) as u64, request),
            false => settings.takeover_keep,
        };
        let boundary = Boundary::find(&snapshot, &conversation, request, keep, settings.into())?;
        let limit = self.window_limit(request.window_tokens).min(settings.takeover().unwrap_or(u64::MAX));
        let packet = match folds {
            true => packet::ledger_packet(&snapshot, &boundary, request, rate)?,
            false => takeover::summary_packet(&snapshot, &boundary, request, limit)?,
        };
        if folds {
            let packet_tokens = tokens::estimate(&packet);
            let counted = |estimated: u64| (estimated as f64 * rate) as u64;
            let freed = counted(boundary.replaced_tokens.saturating_sub(packet_tokens));
            let stays = counted(packet_tokens + boundary.tail_tokens);
            ensure!(stays <= limit, "the result would not fit: {stays} tokens must stay, of {limit}");
            // `freed` omits the thinking that is removed, and so understates the gain. The bar is
            // halved as a rough allowance for that.
            ensure!(
                freed >= LEAST_GAIN_TOKENS / 2 || (trigger == Trigger::Demand && size < CROWDED_TOKENS),
                "a fold would free only {freed} tokens"
            );
            self.archive.append_fact(Fact::Folded(Fold {
                conversation: conversation.id,
                first_kept: boundary.first_kept,
                at: conversation.records,
                tokens_before: size,
                tokens_after: size.saturating_sub(freed).max(stays),
                by_host: trigger == Trigger::Demand,
            }))?;
            let first_kept = snapshot.catalog.entry(conversation.id, boundary.first_kept)?;
            let first_kept = first_kept.map_or(snapshot.catalog.checkpoint(), |entry| entry.doc_id);
            let tail = &request.messages[boundary.keep_from..];
            for file in self.session.state.fold.note_fold(freed, first_kept, tail) {
                self.mark_unseen(file);
            }
            self.reply.user_notice = Some(notice(freed, &conversation.code));
        }
        let state = &mut self.session.state;
        (state.compaction.taken_over, state.compaction.kept_from) = (true, Some(boundary.first_kept));
        self.reply.takeover = Some(Takeover { packet, keep_from: boundary.keep_from });
        Ok(())
    }
}

/// If the host is compacting and the whole conversation fits in `wanted`, only a quarter is kept. Were nothing
/// removed, the host would pay for a summary of its own.
fn tokens_to_keep(wanted: u64, request: &TakeoverRequest) -> u64 {
    let all: u64 = request.messages.iter().map(|message| message.tokens).sum();
    if request.host_is_compacting && all <= wanted { all / 4 } else { wanted }
}

fn notice(freed: u64, code: &str) -> String {
    match freed / 1000 * 1000 {
        0 => format!("summa folded the older messages into its archive ({code})."),
        freed => {
            format!("summa folded about {} old tokens into its archive ({code}).", chars::grouped(freed))
        }
    }
}
