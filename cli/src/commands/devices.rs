//! `psyforge devices`

use psyforge_runtime::DeviceInfo;
use serde_json::json;

use crate::arguments::DevicesArguments;
use crate::failure::Result;
use crate::output::{print, print_json};

pub(super) fn devices(DevicesArguments { json, sycl }: &DevicesArguments) -> Result {
    sycl.apply()?;
    let devices = psyforge_runtime::devices();
    if *json {
        let entry = |DeviceInfo { spec, description, unavailable, .. }: &DeviceInfo| json!({"name": spec.to_string(), "description": description, "unavailable": unavailable});
        return print_json(&devices.iter().map(entry).collect());
    }
    let width = devices.iter().map(|info| info.spec.to_string().len()).max().unwrap_or(0);
    let line = |DeviceInfo { spec, description, unavailable, .. }: &DeviceInfo| match unavailable {
        Some(missing) => format!("{spec:<width$}  {description}; unavailable: {missing}\n"),
        None => format!("{spec:<width$}  {description}\n"),
    };
    print(&devices.iter().map(line).collect::<String>())
}
