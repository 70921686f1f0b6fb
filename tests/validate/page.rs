//! The HTML page, as headless Chromium lays it out.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{Run, validate};

/// Loads a page at an anchor, and returns what a script's expression gives there.
fn probe(page: &Path, anchor: &str, expression: &str) -> Value {
    let script = format!(
        "<script>const all = selector => [...document.querySelectorAll(selector)];
        onload = () => setTimeout(() => {{
            document.documentElement.textContent = 'probe:' + JSON.stringify({expression});
        }});</script>"
    );
    let probed = page.with_file_name("probed.html");
    fs::write(&probed, fs::read_to_string(page).unwrap() + &script).unwrap();

    let mut chromium = Command::new("chromium");
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --window-size=1200,900 --virtual-time-budget=5000 --dump-dom";
    chromium
        .args(quiet.split(' '))
        .arg(format!("--user-data-dir={}", page.with_file_name("profile").display()));
    // Chromium does not start as root with its sandbox.
    if cfg!(unix) && Run::of(Command::new("id").arg("-u")).out.trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    let dom = Run::of(chromium.arg(format!("file://{}#{anchor}", probed.display()))).exits(0).out;
    let text = dom.rsplit_once("probe:").unwrap().1.trim_end().trim_end_matches("</html>");
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("the script did not run: {dom}"))
}

#[test]
fn shows_a_table_and_a_plot_for_each_opcode() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let tests = "--op FAdd,Floor --type f16 --round rte --denorm none --source buffer";
    let report = validate(&format!("{tests} --json --report '{}'", page.display())).exits(0).json();
    let seen = probe(
        &page,
        "Floor",
        "{
            allowed: Number(allowed.textContent.replaceAll(',', '')),
            rows: all('tbody td:first-child').map(cell => (cell.querySelector('summary') ?? cell).textContent),
            open: all('details[open] h2').map(heading => heading.textContent),
            plots: all('section svg').map(svg => svg.parentNode.parentNode.parentNode.id + ' ' + svg.classList),
            boundWidth: Math.round(all('#Floor .curve .bound')[0].getBBox().width / 48),
            heatColours: new Set(all('.heat path').map(path => getComputedStyle(path).fill)).size > 1,
            otherFiles: all('[src], link').length + performance.getEntriesByType('resource').length,
            overflows: document.documentElement.scrollWidth > innerWidth,
        }",
    );
    let names: Vec<_> = report["entries"].as_array().unwrap().iter().map(|entry| &entry["name"]).collect();
    let expected = json!({
        "allowed": report["tally"]["allowed"], "rows": names, "open": ["Floor"],
        "plots": ["FAdd heat", "Floor curve"], "boundWidth": 10, "heatColours": true,
        "otherFiles": 0, "overflows": false,
    });
    assert_eq!(seen, expected);
}

#[cfg(unix)]
#[test]
fn a_command_and_its_messages_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let command = r#"sh -c 'echo "</pre></title><img src=x>" >&2; kill -SEGV $$'"#;
    let test = "--test 'Not u32 -> u32 source=constant'";
    validate(&format!("{test} --report '{}' -- {command}", page.display())).exits(1);
    let seen = probe(
        &page,
        "",
        "[all('img').length, all('h1, pre').map(each => each.textContent.includes('<img src=x>')),
            all('details[open] h2')[0].textContent, conclusion.textContent]",
    );
    assert_eq!(seen, json!([0, [true, true], "Not", "1 of 1 test failed."]));
}

#[test]
fn counts_failed_tests_and_shows_deviations_and_flushes() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    // FMax fails at run time only, and lavapipe flushes f32.
    let tests = "--op FMax,Log,FAdd --type f32 --round none --denorm none --relaxed false";
    validate(&format!("{tests} --report '{}'", page.display())).exits(1);
    let seen = probe(
        &page,
        "Log",
        "{
            summary: all('summary b')[0].textContent,
            flushed: ['#Log', '#FAdd'].map(op => all(op + ' path.flushed').length),
            legend: all('#Log .legend .flushed')[0].parentNode.textContent.includes('flushed'),
            hugeBars: all('#FAdd text, #Log text').some(text => text.textContent == '1e6'),
        }",
    );
    let expected =
        json!({ "summary": "2 of 6 tests failed", "flushed": [1, 1], "legend": true, "hugeBars": false });
    assert_eq!(seen, expected);

    // This test has rejections too.
    let test = "--test 'FConvert f64 -> f16 round=rte source=buffer'";
    let report = validate(&format!("{test} --json --report '{}'", page.display())).exits(1).json();
    let deviation = &report["entries"][0]["deviations"][0]["reproduce"];
    let shown = format!("[all('summary .deviates').length, all('pre')[0].textContent.includes({deviation})]");
    assert_eq!(probe(&page, "", &shown), json!([1, true]));
}

/// Writes the page of an audit that has a hazard.
fn audit(arguments: &[&str], page: &Path) -> Value {
    let mut command = Command::new(crate::FLOATFOLD);
    Run::of(command.args(["audit", "--type", "f16", "--json", "--report"]).arg(page).args(arguments))
        .exits(1)
        .json()
}

#[test]
fn an_audit_plots_errors_and_hazards_against_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let report = audit(&["--op", "Log(FAdd(1, Exp(x)))", "--domain", "-20..20", "--max-ulp", "3"], &page);
    let seen = probe(
        &page,
        "",
        "(() => {
            const box = selector => all(selector)[0].getBoundingClientRect();
            const tick = label => all('svg text').find(text => text.textContent == label).getBoundingClientRect();
            const middle = box => (box.left + box.right) / 2;
            const [frame, hazard] = [box('.frame'), box('path.hazard')];
            return {
                hazard: [hazard.left, hazard.right].map(x => Math.round((x - frame.left) / frame.width * 40 - 20)),
                tickAtEnd: Math.abs(middle(tick('20')) - frame.right) < 2,
                errorIsPastLimit: box('path.error').top < box('path.limit').top,
                driverIsWorse: box('path.bound').top <= box('path.error').top + 2,
                colours: new Set(all('path.hazard, path.error').map(path => getComputedStyle(path).fill)).size,
                conclusion: conclusion.className,
                blame: all('.finding dt').find(term => term.textContent == 'blame').nextSibling.textContent.trim(),
                otherFiles: all('[src], link').length + performance.getEntriesByType('resource').length,
                overflows: document.documentElement.scrollWidth > innerWidth,
            };
        })()",
    );
    // The exponential of 11.09 is the greatest f16.
    let expected = json!({
        "hazard": [11, 20], "tickAtEnd": true, "errorIsPastLimit": true, "driverIsWorse": true, "colours": 2,
        "conclusion": "failed", "blame": report["hazards"][0]["blame"], "otherFiles": 0, "overflows": false,
    });
    assert_eq!(seen, expected);
}

#[test]
fn the_labels_of_an_audits_axis_do_not_overlap() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    audit(&["--op", "Sin(x) where x: f32", "--sampled"], &page);
    let seen = probe(
        &page,
        "",
        "(() => {
            const boxes = all('svg text').map(text => text.getBoundingClientRect());
            const meet = (a, b) => a != b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
            return [boxes.length > 15, boxes.some(a => boxes.some(b => meet(a, b)))];
        })()",
    );
    assert_eq!(seen, json!([true, false]));
}

#[test]
fn an_audit_of_two_variables_has_heat_maps_and_keeps_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("<img src=x>.html");
    audit(&["--op", "FSub(FMul(a, a), FMul(b, b))", "--domain", "200..300", "--domain", "200..220"], &page);
    let seen = probe(
        &page,
        "",
        "[all('svg.heat').length, all('img').length, run.textContent.includes('<img src=x>'),
            Math.round(all('.heat .hazard')[1].getBBox().x / all('.frame')[1].getBBox().width * 10)]",
    );
    // Squares overflow from 256 on, which is 56% of the way along the first axis.
    assert_eq!(seen, json!([2, 0, true, 6]));
}
