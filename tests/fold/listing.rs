//! A module as text that does not depend on its ids or on the order of its declarations.

use std::collections::HashMap;

use crate::tools::disassemble;

/// The capabilities, modes, interface, debug records and code. Declarations are written out where they are used, and
/// names and decorations follow their targets.
pub fn listing(words: &[u32]) -> String {
    let text = disassemble(words);
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let code = lines.iter().position(|line| line.get(2) == Some(&"OpFunction")).unwrap_or(lines.len());
    let mut annotations: HashMap<&str, Vec<String>> = HashMap::new();
    for line in lines.iter().filter(|line| ["OpName", "OpDecorate"].contains(&line[0])) {
        annotations.entry(line[1]).or_default().push(format!(" [{}]", line[2..].join(" ")));
    }
    annotations.values_mut().for_each(|list| list.sort());
    let annotated = |id: &str| annotations.get(id).map_or(String::new(), |list| list.concat());

    let mut names: HashMap<&str, String> = HashMap::new();
    let results = lines[code..].iter().filter(|line| line.get(1) == Some(&"="));
    names.extend(results.enumerate().map(|(index, line)| (line[0], format!("%{index}"))));
    let render = |words: &[&str], names: &HashMap<&str, String>| {
        words.iter().map(|&word| names.get(word).map_or(word, String::as_str)).collect::<Vec<_>>().join(" ")
    };
    let mut head = Vec::new();
    for line in lines[..code].iter().filter(|line| line.get(1) == Some(&"=")) {
        let text = render(&line[2..], &names).replace("OpConstant ", "").replace("OpType", "");
        let text = format!("({text}{})", annotated(line[0]));
        if line[2] == "OpExtInst"
            || annotated(line[0]).contains("SpecId")
            || annotated(line[0]).contains("BuiltIn")
            || annotated(line[0]).contains("Binding")
        {
            head.push(text.clone());
        }
        names.insert(line[0], text);
    }
    let is_shown = |line: &&Vec<&str>| {
        ["OpCapability", "OpExtension", "OpExecutionMode", "OpExecutionModeId"].contains(&line[0])
    };
    head.extend(lines[..code].iter().filter(is_shown).map(|line| render(line, &names)));
    head.sort();
    let code = lines[code..].iter().map(|line| render(line, &names) + &annotated(line[0]));
    head.into_iter().chain(code).map(|line| line + "\n").collect()
}

/// The constants, types and internal variables that nothing uses or looks for.
pub fn unused_declarations(words: &[u32]) -> Vec<String> {
    let text = disassemble(words);
    let is_use = |line: &&str| {
        let is_annotation = ["OpName", "OpMember", "OpDecorate", "OpEntryPoint"]
            .iter()
            .any(|opcode| line.starts_with(opcode));
        !is_annotation || ["SpecId", "BuiltIn", "Linkage"].iter().any(|kind| line.contains(kind))
    };
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    text.lines()
        .filter(is_use)
        .flat_map(str::split_whitespace)
        .for_each(|word| *mentions.entry(word).or_default() += 1);
    let is_declaration = |line: &&str| {
        line.contains("= OpType")
            || line.contains("Constant ")
            || line.contains("= OpConstant")
            || line.ends_with(" Workgroup")
    };
    let unused = text
        .lines()
        .filter(is_declaration)
        .filter(|line| line.split_once(" = ").is_some_and(|(id, _)| mentions[id] == 1));
    unused.map(str::to_owned).collect()
}
