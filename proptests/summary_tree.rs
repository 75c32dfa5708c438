//! Random conversations against what must hold of every summary tree and every takeover's cut.

use std::collections::HashSet;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;
use summa::archive::fold::cut;
use summa::config::DataFolder;
use summa::hosts::hook::ContextMessage;
use summa::log::{Log, Prepared};
use summa::model::{ConversationId, Key, Meta, Row, RowPlace, Summary, Time};
use summa::projections::Snapshot;
use summa::projections::summary_tree::{NodeState, Shape, Tree};

const ID: ConversationId = ConversationId(7);
const LOCK_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
enum Step {
    Prompt(usize),
    Reply(usize),
    /// Parallel calls, how many of them are answered, and whether the user speaks before the results.
    Calls(usize, usize, bool),
    Bookkeeping,
    /// A prompt that follows an earlier row.
    Rewind(prop::sample::Index),
    /// Under this shape, writes some of what is due.
    Write(u64, usize, usize),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (1..900usize).prop_map(Step::Prompt),
        4 => (1..2500usize).prop_map(Step::Reply),
        5 => (1..4usize, 0..5usize, prop::bool::weighted(0.2)).prop_map(|(calls, answered, queued)| Step::Calls(calls, answered, queued)),
        2 => Just(Step::Bookkeeping),
        1 => any::<prop::sample::Index>().prop_map(Step::Rewind),
        2 => (1000..2500u64, 2..5usize, 0..9usize).prop_map(|(chars, fan_out, count)| Step::Write(chars, fan_out, count)),
    ]
}

struct Conversation {
    scratch: tempfile::TempDir,
    log: Log,
    rows: u32,
    /// Each result's record, with its call's.
    answers: Vec<(u32, u32)>,
}

impl Conversation {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = DataFolder::at(scratch.path());
        folder.prepare().unwrap();
        Self { log: Log::new(&folder.log(), LOCK_WAIT), scratch, rows: 0, answers: Vec::new() }
    }

    fn append(&self, meta: Meta, payload: &str) {
        self.log.append(&[Prepared::new(Time(0), &meta, payload.as_bytes()).unwrap()]).unwrap();
    }

    fn row(&mut self, kind: &str, parent: u32, message: serde_json::Value) -> u32 {
        self.rows += 1;
        let row = json!({"type": kind, "uuid": self.rows.to_string(), "parentUuid": parent.to_string(), "message": message});
        let place = RowPlace { conversation: ID, record: self.rows, source_key: Key(self.rows.into()) };
        self.append(
            Meta::Row(Row { place, host: "claude-code".into(), unterminated: false, keys: None }),
            &row.to_string(),
        );
        self.rows
    }

    fn play(&mut self, step: &Step) {
        let response = format!("m{}", self.rows);
        let said = |length: usize| json!({"id": response, "content": [{"type": "text", "text": "x".repeat(length)}]});
        match *step {
            Step::Prompt(length) => drop(self.row("user", self.rows, said(length))),
            Step::Reply(length) => drop(self.row("assistant", self.rows, said(length))),
            Step::Bookkeeping => drop(self.row("mode", self.rows, json!(null))),
            Step::Rewind(to) => drop(self.row("user", to.index(self.rows as usize + 1) as u32, said(600))),
            Step::Calls(count, answered, queued) => {
                let call = |at: u32| json!({"id": response, "content": [{"type": "tool_use", "id": format!("c{at}"), "name": "Bash", "input": {}}]});
                let calls: Vec<u32> =
                    (0..count).map(|_| self.row("assistant", self.rows, call(self.rows + 1))).collect();
                if queued {
                    self.row("user", self.rows, said(40));
                }
                for call in calls.into_iter().take(answered) {
                    let result = json!({"content": [{"type": "tool_result", "tool_use_id": format!("c{call}"), "content": "y".repeat(700)}]});
                    let record = self.row("user", self.rows, result);
                    self.answers.push((record, call));
                }
            }
            Step::Write(..) => {}
        }
    }

    /// Replays at most `batch` records in each commit.
    fn tree(&self, shape: Shape, batch: u64) -> Tree {
        loop {
            let folder = DataFolder::at(self.scratch.path());
            let Snapshot { catalog, log } =
                Snapshot::take(&folder, &self.log, LOCK_WAIT, &mut |done, _| done < batch).unwrap();
            if catalog.checkpoint() == log.head().last {
                return Tree::load(&catalog, &catalog.conversation(ID).unwrap().unwrap_or_default(), shape)
                    .unwrap();
            }
        }
    }
}

fn check(tree: &Tree, conversation: &Conversation, written: &HashSet<(u8, u32, u32)>) {
    let is_unbroken = |spans: Vec<(u32, u32)>| {
        spans.into_iter().try_fold(0, |last, (from, to)| (from == last + 1 && to >= from).then_some(to))
    };
    for layer in &tree.layers {
        assert!(is_unbroken(layer.iter().map(|node| (node.from, node.to)).collect()).is_some());
    }
    assert_eq!(
        is_unbroken(tree.top().iter().map(|node| (node.from, node.to)).collect()),
        Some(conversation.rows)
    );
    let adopted: HashSet<_> = tree
        .nodes()
        .filter(|node| node.summary().is_some())
        .map(|node| (node.level, node.from, node.to))
        .collect();
    assert_eq!(&adopted, written);

    for node in tree.nodes() {
        if let [first, .., last] | [first @ last] = tree.children(node) {
            assert_eq!((first.from, last.to), (node.from, node.to));
        }
        assert!(node.state != NodeState::Due || node.to < conversation.rows);
        let is_rewind_point = tree.conversation.jumps.iter().any(|jump| jump.after + 1 == node.from);
        let splits =
            conversation.answers.iter().any(|(result, call)| *call < node.from && node.from <= *result);
        assert!(!splits || is_rewind_point, "a node starts between a call and its result, at {}", node.from);
        let holds_rewind =
            tree.conversation.jumps.iter().any(|jump| node.from < jump.at && jump.at <= node.to);
        assert!(node.level > 0 || !holds_rewind);
    }
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn a_growing_tree_keeps_its_shape(steps in prop::collection::vec(step(), 1..90), batch in 5..60u64) {
        let mut conversation = Conversation::new();
        let mut written = HashSet::new();
        for step in &steps {
            conversation.play(step);
            let Step::Write(leaf_chars, fan_out, count) = *step else { continue };
            let tree = conversation.tree(Shape { leaf_chars, fan_out }, u64::MAX);
            check(&tree, &conversation, &written);
            // Newest first, so that written spans have unwritten ones between them.
            for node in tree.due().collect::<Vec<_>>().into_iter().rev().take(count) {
                let (level, from, to) = (node.level, node.from, node.to);
                let summary = Summary { conversation: ID, level, from, to, writer: "agent".into(), model: None };
                conversation.append(Meta::Summary(summary), "text");
                written.insert((level, from, to));
            }
        }
        let shape = Shape { leaf_chars: 1500, fan_out: 3 };
        let grown = conversation.tree(shape, u64::MAX);
        check(&grown, &conversation, &written);
        std::fs::remove_dir_all(conversation.scratch.path().join("projections")).unwrap();
        prop_assert_eq!(conversation.tree(shape, batch), grown);
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn no_cut_orphans_a_result(
        shapes in prop::collection::vec((0..3000u64, any::<bool>(), prop::option::of(any::<prop::sample::Index>())), 0..40),
        keep in 1000..30_000u64,
    ) {
        let message = |(at, (tokens, may_start, answers)): (usize, &(u64, bool, Option<prop::sample::Index>))| ContextMessage {
            id: None,
            tokens: *tokens,
            may_start: *may_start,
            calls: vec![at.to_string()],
            results: answers.iter().filter(|_| at > 0).map(|back| (at - 1 - back.index(at.min(4))).to_string()).collect(),
        };
        let messages: Vec<_> = shapes.iter().enumerate().map(message).collect();
        let total: u64 = messages.iter().map(|message| message.tokens).sum();
        if let Some(at) = cut(&messages, keep) {
            prop_assert!(at > 0 && messages[at].may_start && total >= keep);
            prop_assert!(messages[at..].iter().flat_map(|message| &message.results).all(|call| call.parse::<usize>().unwrap() >= at));
        }
    }
}
