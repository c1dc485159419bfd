//! The calculator's command line.

use std::process::ExitCode;

use cypherflow_cli::Service;

fn main() -> ExitCode {
    Service::new("calculator", calculator::engine())
        .about("Arithmetic that remembers every step")
        .example("(2 + 3) * 4")
        .example("(1 + 4) * 4")
        .example("(3**2 + 4**2) ** 0.5")
        .example("(1 + 2) * (3 + 4) - (5 + 6) / (7 - 9)")
        .example("1/0 + 2*3")
        .main()
}
