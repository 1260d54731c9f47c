#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    hostward_properties::dotenv(input);
});
