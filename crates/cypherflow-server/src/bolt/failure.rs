//! Errors, under the codes that drivers know. They retry those of the class `TransientError`.

use cypherflow::{Error, Status};

const TERMINATED: &str = "Neo.ClientError.Transaction.Terminated";
const TIMED_OUT: &str = "Neo.ClientError.Transaction.TransactionTimedOut";
const SYNTAX: &str = "Neo.ClientError.Statement.SyntaxError";
const SEMANTIC: &str = "Neo.ClientError.Statement.SemanticError";
const TYPE: &str = "Neo.ClientError.Statement.TypeError";
const TOO_LARGE: &str = "Neo.ClientError.Statement.LimitExceeded";

pub(super) struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { code: "Neo.ClientError.Request.Invalid", message: message.into() }
    }

    pub fn wrong_type(message: String) -> Self {
        Self { code: TYPE, message }
    }

    pub fn unauthorized() -> Self {
        let message = "give the server's token as the password, or as a bearer token".into();
        Self { code: "Neo.ClientError.Security.Unauthorized", message }
    }

    pub fn no_database(name: &str, service: &str) -> Self {
        let message = format!(
            "there is no database `{name}`; there are: {service} (the default), experience, \
             submissions"
        );
        Self { code: "Neo.ClientError.Database.DatabaseNotFound", message }
    }

    /// What it is called in the metrics.
    pub fn result(&self) -> &'static str {
        match self.code.split('.').nth(1) {
            Some("ClientError") => "refused",
            Some("TransientError") => "busy",
            _ => "failed",
        }
    }

    pub fn timed_out() -> Self {
        Self {
            code: "Neo.ClientError.Transaction.TransactionTimedOutClientConfiguration",
            message: "the transaction ran for longer than the timeout that it was given".into(),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Syntax(_) => SYNTAX,
            Error::Cypher(error) => code_of(error.class(), error.detail()),
            Error::Refused(_) => SEMANTIC,
            Error::Graph(_) => code_of("ConstraintValidationFailed", ""),
            Error::Unsuccessful { status: Status::Cancelled, .. } => TERMINATED,
            Error::Unsuccessful { .. } => "Neo.ClientError.Submission.Failed",
            Error::HistoryTooLarge { .. } | Error::TooLarge { .. } => TOO_LARGE,
            Error::Busy(_) => "Neo.TransientError.Request.NoThreadsAvailable",
            Error::Contended(_) => "Neo.TransientError.Transaction.LockAcquisitionTimeout",
            Error::Suspended(_) | Error::Moved(_) | Error::Closed => {
                "Neo.TransientError.General.DatabaseUnavailable"
            }
            Error::Store(_) => "Neo.DatabaseError.Transaction.TransactionCommitFailed",
            _ => "Neo.DatabaseError.General.UnknownError",
        };
        Self { code, message: error.to_string() }
    }
}

/// The code for an error of Cypher, from its names in the openCypher TCK.
fn code_of(class: &str, detail: &str) -> &'static str {
    match (class, detail) {
        (_, "ReadOnly") => "Neo.ClientError.Statement.AccessMode",
        (_, "TimeLimit") => TIMED_OUT,
        (_, "ProcedureNotFound") => "Neo.ClientError.Procedure.ProcedureNotFound",
        ("ProcedureError", _) => "Neo.ClientError.Procedure.ProcedureCallFailed",
        ("SyntaxError", _) => SYNTAX,
        ("TypeError", _) => TYPE,
        ("ParameterMissing", _) => "Neo.ClientError.Statement.ParameterMissing",
        ("ArgumentError", _) => "Neo.ClientError.Statement.ArgumentError",
        ("ArithmeticError", _) => "Neo.ClientError.Statement.ArithmeticError",
        ("EntityNotFound", _) => "Neo.ClientError.Statement.EntityNotFound",
        ("ConstraintVerificationFailed" | "ConstraintValidationFailed", _) => {
            "Neo.ClientError.Schema.ConstraintValidationFailed"
        }
        ("LimitExceeded", _) => TOO_LARGE,
        ("Cancelled", _) => TERMINATED,
        _ => SEMANTIC,
    }
}
