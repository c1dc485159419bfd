//! Random expressions, over one cache, against a naive evaluator.

use cypherflow::{Error, Status, Value};
use fastrand::Rng;

/// How tightly an expression's text holds together.
const SUM: u8 = 0;
const PRODUCT: u8 = 1;
const SIGN: u8 = 2;
const POWER: u8 = 3;
const ATOM: u8 = 4;

struct Expression {
    text: String,
    binding: u8,
    /// `None` if it aborts.
    value: Option<Value>,
}

impl Expression {
    fn random(rng: &mut Rng, depth: u8) -> Self {
        if depth == 0 || rng.u8(..5) == 0 {
            let text = rng.choice(["0", "1", "2", "3", "7", "0.5", "2.0", "3037000500"]).unwrap();
            let value = serde_json::from_str(text).ok();
            return Self { text: text.into(), binding: ATOM, value };
        }
        let right = Self::random(rng, depth - 1);
        if rng.u8(..6) == 0 {
            let value = evaluate(&Some(0.into()), "-", &right.value);
            return Self { text: format!("-{}", right.within(SIGN)), binding: SIGN, value };
        }
        let left = Self::random(rng, depth - 1);
        let operator = rng.choice(["+", "-", "*", "/", "**"]).unwrap();
        let (binding, on_left, on_right) = match operator {
            "+" | "-" => (SUM, SUM, PRODUCT),
            "*" | "/" => (PRODUCT, PRODUCT, SIGN),
            _ => (POWER, ATOM, SIGN),
        };
        let space = if rng.bool() { " " } else { "" };
        let text = [&left.within(on_left), operator, &right.within(on_right)].join(space);
        Self { text, binding, value: evaluate(&left.value, operator, &right.value) }
    }

    /// With parentheses only where they are needed.
    fn within(&self, binding: u8) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }
}

fn evaluate(left: &Option<Value>, operator: &str, right: &Option<Value>) -> Option<Value> {
    let (left, right) = (left.as_ref()?, right.as_ref()?);
    if let (Some(a), Some(b)) = (left.as_i64().map(i128::from), right.as_i64().map(i128::from)) {
        let exact = match operator {
            "+" => Some(a + b),
            "-" => Some(a - b),
            "*" => Some(a * b),
            "/" => (a.checked_rem(b)? == 0).then(|| a / b),
            // Beyond 64, only the exponent's parity makes a difference.
            _ if b >= 0 || a.abs() == 1 => {
                Some(a.checked_pow(b.abs().min(64 + b.abs() % 2) as u32)?)
            }
            _ => None,
        };
        if let Some(exact) = exact {
            return i64::try_from(exact).ok().map(Value::from);
        }
    }
    let (x, y) = (left.as_f64()?, right.as_f64()?);
    let decimal = match operator {
        "+" => x + y,
        "-" => x - y,
        "*" => x * y,
        "/" => x / y,
        _ => x.powf(y),
    };
    decimal.is_finite().then(|| if decimal == 0.0 { 0.0 } else { decimal }.into())
}

#[tokio::test]
async fn answers_are_those_of_a_naive_evaluator_cold_and_warm() -> Result<(), Error> {
    let (engine, mut rng) = (calculator::engine().build()?, Rng::with_seed(1));
    let expressions: Vec<_> = (0..2_000).map(|_| Expression::random(&mut rng, 4)).collect();
    let aborting = expressions.iter().filter(|it| it.value.is_none()).count();
    assert!((100..1_000).contains(&aborting), "{aborting} abort");

    for is_warm in [false, true] {
        for Expression { text, value, .. } in &expressions {
            let outcome = engine.run(text).await?;
            assert_eq!(outcome.rows().values(), [[value.clone().unwrap_or_default()]], "{text}");
            assert_eq!(outcome.status() == Status::Succeeded, value.is_some(), "{text}");
            assert_eq!(outcome.counts().aborted == 0, value.is_some(), "{text}");
            assert!(!is_warm || outcome.counts().computed == 0, "{text}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn any_text_is_run_or_refused_with_its_place() -> Result<(), Error> {
    let (engine, mut rng, mut ran) = (calculator::engine().build()?, Rng::with_seed(2), 0);
    for _ in 0..10_000 {
        let pieces = ["1", "90", ".", "e", "+", "-", "*", "/", "(", ")", " ", "\u{a0}", "×", "\n"];
        let text: String = (0..rng.u8(1..8)).filter_map(|_| rng.choice(pieces)).collect();
        match engine.run(&text).await {
            Ok(_) => ran += 1,
            Err(error) => assert!(error.to_string().contains("(line "), "{text:?}: {error}"),
        }
    }
    assert!(ran > 200, "only {ran} ran");
    Ok(())
}
