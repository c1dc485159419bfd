//! The canonical encoding, which lies under the store and under every cache key.

use std::{collections::HashMap, fmt::Debug, hash::Hash};

use cypherflow_graph::{
    MAX_NESTING, Value,
    encoding::{Decoder, Encoder, Malformed},
};
use fastrand::Rng;

use crate::random;

fn encode<T>(put: fn(&mut Vec<u8>, &T), item: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    put(&mut bytes, item);
    bytes
}

/// Items come back as they were, equal ones have equal bytes, and no bytes begin another's.
fn check_canonical<T: Debug + Eq + Hash>(
    make: fn(&mut Rng) -> T,
    put: fn(&mut Vec<u8>, &T),
    read: fn(&mut Decoder<'_>) -> Result<T, Malformed>,
) {
    let (mut rng, mut seen) = (Rng::with_seed(1), HashMap::new());
    for _ in 0..20_000 {
        let item = make(&mut rng);
        let bytes = encode(put, &item);
        let mut from = Decoder::new(&bytes);
        assert_eq!(read(&mut from).as_ref(), Ok(&item));
        assert!(from.is_finished(), "{item:?}");
        assert_eq!(*seen.entry(item).or_insert_with(|| bytes.clone()), bytes);
    }
    let mut sorted: Vec<_> = seen.iter().collect();
    sorted.sort_by_key(|(_, bytes)| *bytes);
    assert!((3_000..19_500).contains(&sorted.len()), "{} are distinct", sorted.len());
    for pair in sorted.windows(2) {
        assert!(!pair[1].1.starts_with(pair[0].1), "{pair:?}");
    }
}

#[test]
fn values_are_canonical() {
    check_canonical(|rng| random::value(rng, 3), Vec::put_value, |from| from.value());
}

#[test]
fn records_are_canonical() {
    check_canonical(random::record, Vec::put_record, |from| from.record());
}

#[test]
fn counts_are_canonical() {
    check_canonical(random::count, |out, count| out.put_count(*count), |from| from.count());
}

#[test]
fn what_a_decoder_remembers_does_not_change_later_records() {
    let (mut rng, mut bytes) = (Rng::with_seed(2), Vec::new());
    let records: Vec<_> = (0..5_000).map(|_| random::record(&mut rng)).collect();
    records.iter().for_each(|record| bytes.put_record(record));
    let mut from = Decoder::new(&bytes);
    records.into_iter().for_each(|record| assert_eq!(from.record(), Ok(record)));
}

#[test]
fn garbled_bytes_are_refused_or_give_a_sound_record() {
    let (mut rng, mut refused) = (Rng::with_seed(3), 0);
    for _ in 0..30_000 {
        let mut bytes = encode(Vec::put_record, &random::record(&mut rng));
        random::garble(&mut rng, &mut bytes);
        match Decoder::new(&bytes).record() {
            Ok(record) => {
                assert_eq!(Decoder::new(&encode(Vec::put_record, &record)).record(), Ok(record));
            }
            Err(_) => refused += 1,
        }
    }
    assert!((5_000..29_000).contains(&refused), "{refused} were refused");
}

#[test]
fn a_record_that_is_cut_short_is_refused() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..500 {
        let bytes = encode(Vec::put_record, &random::record(&mut rng));
        (0..bytes.len()).for_each(|end| assert!(Decoder::new(&bytes[..end]).record().is_err()));
    }
}

#[test]
fn a_huge_count_allocates_nothing() {
    for string_list_or_map in 5..=7 {
        let mut bytes = vec![string_list_or_map];
        bytes.put_count(u64::MAX >> 4);
        assert_eq!(Decoder::new(&bytes).value(), Err(Malformed("it ends early")));
    }
}

#[test]
fn whatever_may_be_stored_can_be_read_and_nothing_deeper() {
    let deepest = (0..MAX_NESTING).fold(Value::from(1), |inner, _| [inner].into());
    assert_eq!(deepest.unstorable(), None);
    assert_eq!(Decoder::new(&encode(Vec::put_value, &deepest)).value(), Ok(deepest.clone()));

    assert!(Value::from([deepest]).unstorable().is_some());
    let lists_in_lists = [6, 1].repeat(1_000_000);
    assert_eq!(Decoder::new(&lists_in_lists).value(), Err(Malformed("a value nests too deep")));
}
