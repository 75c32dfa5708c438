//! The kind of a failure, for callers that treat kinds differently. Its wording stays in the error.

use std::io;

use crate::log::{LogError, io_cause};
use crate::projections::catalog;
use crate::projections::search::IndexError;

/// What was asked for is not there, or no longer.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    /// A wait for another process ran out, so the same request may work later.
    Busy,
    Damaged,
    Io,
    /// Any other failure: summa refuses the request, or a setting, as it stands.
    BadInput,
}

impl ErrorKind {
    /// Judged by the types of the error's causes, however much context was added to them.
    pub fn of(error: &anyhow::Error) -> Self {
        let is_damage = |cause: &(dyn std::error::Error + 'static)| {
            cause.is::<catalog::Damaged>()
                || matches!(cause.downcast_ref(), Some(LogError::Damaged(_)))
                || matches!(cause.downcast_ref(), Some(IndexError::Damaged))
        };
        match io_cause(error).map(io::Error::kind) {
            _ if error.is::<NotFound>() => Self::NotFound,
            _ if error.chain().any(is_damage) => Self::Damaged,
            Some(io::ErrorKind::TimedOut) => Self::Busy,
            Some(_) => Self::Io,
            None => Self::BadInput,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_outlives_added_context() {
        let timed_out = || io::Error::from(io::ErrorKind::TimedOut);
        for (error, kind) in [
            (NotFound("gone".into()).into(), ErrorKind::NotFound),
            (LogError::Io(timed_out()).into(), ErrorKind::Busy),
            (IndexError::Io(timed_out()).into(), ErrorKind::Busy),
            (catalog::Damaged.into(), ErrorKind::Damaged),
            (IndexError::Damaged.into(), ErrorKind::Damaged),
            (io::Error::from(io::ErrorKind::NotFound).into(), ErrorKind::Io),
            (anyhow::anyhow!("the damaged record timed out"), ErrorKind::BadInput),
        ] {
            assert_eq!(ErrorKind::of(&anyhow::Error::context(error, "while reading")), kind);
        }
    }
}
