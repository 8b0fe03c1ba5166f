"""Fails unless every Rust dependency, on any platform, may be used under the licences allowed here."""

import subprocess
import sys

from license_expression import Licensing

# None asks more of a program that links tamis than to keep a notice.
SHIPPED = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "NCSA",
    "Unicode-3.0",
    "Zlib",
}
IN_TESTS = SHIPPED | {"MPL-2.0"}


def is_allowed(expression: str, allowed: set[str]) -> bool:
    licensing = Licensing()
    # Older crates write `MIT/Apache-2.0`.
    parsed = licensing.parse(expression.replace("/", " OR "))
    if parsed is None:
        return False
    values = {it: licensing.TRUE if str(it) in allowed else licensing.FALSE for it in parsed.get_symbols()}
    return bool(parsed.subs(values, simplify=True) == licensing.TRUE)


def dependencies(edges: str) -> set[tuple[str, str]]:
    tree = f"cargo tree --locked --workspace --all-features --target=all --edges={edges} --prefix=none"
    output = subprocess.run([*tree.split(), "--format={l}|{p}"], check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = (line.partition("|") for line in output.splitlines() if line)
    return {(package.partition(" (")[0], licence) for licence, _, package in rows}


def main() -> None:
    assert is_allowed("GPL-3.0-only OR MIT", SHIPPED)
    assert not any(is_allowed(it, SHIPPED) for it in ("", "MPL-2.0", "MIT AND GPL-3.0-only"))
    shipped, everything = dependencies("normal,build"), dependencies("normal,build,dev")
    refused = [it for it in sorted(everything) if not is_allowed(it[1], SHIPPED if it in shipped else IN_TESTS)]
    if refused:
        sys.exit("\n".join(f"{package}: {licence or 'no licence'} is not allowed" for package, licence in refused))
    print(f"The licences of {len(everything)} crates are allowed.")


main()
