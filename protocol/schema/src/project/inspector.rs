//! Mirror's own components, and the words that Unity's inspector has for their options.

/// The class of Mirror's that has the same bytes, for one that adds nothing to them.
pub fn stock_format(class: &str) -> &str {
    match class {
        "Mirror.NetworkTransformChild" => "Mirror.NetworkTransform",
        "Mirror.NetworkRigidbodyReliable" | "Mirror.NetworkRigidbodyReliable2D" => "Mirror.NetworkTransformReliable",
        "Mirror.NetworkRigidbodyUnreliable" | "Mirror.NetworkRigidbodyUnreliable2D" => {
            "Mirror.NetworkTransformUnreliable"
        }
        "Mirror.NetworkRigidbodyHybridCORE" => "Mirror.NetworkTransformHybrid",
        "Mirror.NetworkLobbyPlayer" => "Mirror.NetworkRoomPlayer",
        other => other,
    }
}

/// As the inspector shows it: `syncScale` is `Sync Scale`.
pub fn option_label(option: &str) -> String {
    let mut label = String::new();
    for letter in option.chars() {
        if letter.is_uppercase() && label.ends_with(char::is_lowercase) {
            label.push(' ');
        }
        label.push(if label.is_empty() { letter.to_ascii_uppercase() } else { letter });
    }
    label
}

/// A component's option, as the inspector shows its value.
pub fn option_value(option: &str, value: f64) -> String {
    let names = match option {
        "syncDirection" => ["Server To Client", "Client To Server"],
        "syncMode" => ["Observers", "Owner"],
        "syncMethod" => ["Reliable", "Hybrid"],
        "coordinateSpace" => ["Local", "World"],
        _ if option.ends_with("Precision") => return value.to_string(),
        _ => ["off", "on"],
    };
    names[usize::from(value != 0.0)].to_owned()
}
