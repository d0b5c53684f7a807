//! Links the static recorder: from `TELLTALE_LIB_DIR`, or else from where pkg-config says it is.

use std::process::Command;

fn main() {
    println!("cargo:rerun-if-env-changed=TELLTALE_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = std::env::var("TELLTALE_LIB_DIR").unwrap_or_else(|_| {
        let answer = Command::new("pkg-config")
            .args(["--variable=libdir", "telltale"])
            .output()
            .ok()
            .filter(|answer| answer.status.success())
            .expect("install Telltale, and set PKG_CONFIG_PATH or TELLTALE_LIB_DIR");
        String::from_utf8_lossy(&answer.stdout).trim().to_owned()
    });
    println!("cargo:rerun-if-changed={folder}/libtelltale.a");
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=static=telltale");
}
