//! Any bytes are either refused, or are canopies that can be read and stored again unchanged.
#![no_main]

use canopies::fuzzing::Memberships;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(loaded) = Memberships::from_bytes(bytes) else { return };
    assert_eq!(loaded.with_bytes(|pieces| pieces.concat()), bytes);
    let by_row = loaded.by_row();
    let mut core_rows = 0;
    for label in 0..loaded.centers().len() {
        let canopy = loaded.canopy(label);
        assert!(canopy.rows.core.contains(&canopy.center));
        assert!(
            canopy
                .rows
                .members
                .iter()
                .all(|&row| by_row.of(row as usize).contains(&(label as u32)))
        );
        core_rows += canopy.rows.core.len();
    }
    assert_eq!(core_rows, loaded.core_labels().len());
});
