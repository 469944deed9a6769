//! The Rust programs that the last release documented still compile and run. `tests/released/README.md` has the rules.

macro_rules! program {
    ($name:ident) => {
        mod $name {
            include!(concat!("../../../../tests/released/rust/", stringify!($name), ".rs"));

            #[test]
            fn runs() {
                main().unwrap();
            }
        }
    };
}

program!(readme);
program!(custom_lift);
program!(custom_structure);
program!(named_in_the_manual);
