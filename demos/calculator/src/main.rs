//! The calculator's command line.

use std::process::ExitCode;

use cypherflow_cli::Service;

fn main() -> ExitCode {
    Service::new("calculator", calculator::engine())
        .about("Arithmetic that remembers every step")
        .main()
}
