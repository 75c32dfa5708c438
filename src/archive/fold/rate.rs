//! How many tokens a conversation's model counts for each one that summa estimates.
//!
//! Newer models count up to twice as many, and a fold that ignored that would keep twice its budgets.

use serde::{Deserialize, Serialize};

/// With less text than this, the framing of messages would decide the rate.
const LEAST_ESTIMATED_TOKENS: u64 = 5000;

/// Compares the growth from one request to the next with the prompts and results that came between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenRate {
    /// The estimated tokens of the text added since the latest request.
    added: u64,
    estimated: u64,
    counted: u64,
}

impl TokenRate {
    pub fn note_text(&mut self, estimated_tokens: u64) {
        self.added = self.added.saturating_add(estimated_tokens);
    }

    /// `growth` leaves out the model's own answer. It is `None` where the context shrank.
    pub fn note_request(&mut self, growth: Option<u64>) {
        let added = std::mem::take(&mut self.added);
        if let Some(growth) = growth {
            self.estimated = self.estimated.saturating_add(added);
            // The growth is capped, since it may include text that no row shows, such as new tool definitions.
            self.counted = self.counted.saturating_add(growth.min(added.saturating_mul(3)));
        }
    }

    pub fn get(&self) -> f64 {
        if self.estimated < LEAST_ESTIMATED_TOKENS {
            return 1.0;
        }
        (self.counted as f64 / self.estimated as f64).clamp(1.0, 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::TokenRate;

    #[test]
    fn it_follows_the_model_and_not_one_jump() {
        let mut rate = TokenRate::default();
        assert_eq!(rate.get(), 1.0);
        for (text, growth) in [(9000, Some(13_500)), (7000, None), (10, Some(50_000))] {
            rate.note_text(text);
            rate.note_request(growth);
        }
        assert!((1.5..1.51).contains(&rate.get()), "{rate:?}");
    }
}
