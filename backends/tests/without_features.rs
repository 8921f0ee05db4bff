//! A build without the features `cuda` and `sycl`: `cargo test -p psyforge-backends --no-default-features`.
#![cfg(not(any(feature = "cuda", feature = "sycl")))]

use psyforge_backends::{Device, DeviceError, DeviceOptions, devices, set_sycl_prefix};

#[test]
fn a_device_that_was_left_out_names_its_feature() {
    for (name, feature) in [("cuda:1", "`cuda`"), ("sycl:cpu/equally=2", "`sycl`"), ("cpu+cuda", "`cuda`")] {
        let error = Device::open(name.parse().unwrap(), &DeviceOptions::default()).unwrap_err();
        let DeviceError::Unavailable(message) = error else { panic!("{error}") };
        assert!(
            message.contains(&format!("feature {feature}")) && message.ends_with("host, cpu"),
            "{message}"
        );
    }
    assert!(set_sycl_prefix(".").unwrap_err().to_string().contains("feature `sycl`"));
    assert_eq!(devices().iter().filter(|device| device.unavailable.is_some()).count(), 2);
}
