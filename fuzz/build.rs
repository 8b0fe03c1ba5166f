fn main() {
    let (calls, include) = ("src/targets/c_calls.c", "../bindings/c/include");
    cc::Build::new().file(calls).include(include).warnings_into_errors(true).compile("c_calls");
    println!("cargo::rerun-if-changed={calls}\ncargo::rerun-if-changed={include}");
}
