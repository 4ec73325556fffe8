"""--pii, against Python's ipaddress."""

import ipaddress
import random

from cleaned import cleaned, differences

# Reserved by RFCs 2606, 5737 and 3849.
EMAIL, V4, V6 = "email@example.com", "192.0.2.1", "2001:db8::1"
MASKED = {
    "Write to jo.mill+news@mail.mill.co.uk.": f"Write to {EMAIL}.",
    "<a@b.org>, 'o'brien@mill.ie'; (X_1@MILL.COM)": f"<{EMAIL}>, '{EMAIL}'; ({EMAIL})",
    "mailto:a@mill.org?cc=b@mill.org&x=1": f"mailto:{EMAIL}?cc={EMAIL}&x=1",
    "ask...jo@mill.org--or not": f"ask...{EMAIL}--or not",
    "josé@mühle.de иван@почта.рф a@mill.xn--p1ai 12@163.com": " ".join([EMAIL] * 4),
    "请写信给jo@mill.cn谢谢": f"请写信给{EMAIL}谢谢",
    "8.8.8.8@mill.org root@8.8.8.8": f"{EMAIL} root@{V4}",
    "8.8.8.8": V4,
    "It was 93.184.216.34. Then 1.1.1.1:53, 9.9.9.0/24": f"It was {V4}. Then {V4}:53, {V4}/24",
    "http://8.8.8.8/a /dev/tcp/8.8.4.4/80 TCP/8.8.8.8": f"http://{V4}/a /dev/tcp/{V4}/80 TCP/{V4}",
    "5.5.5.1-5.5.5.9 ip=8.8.8.8 IP-8.8.8.8": f"{V4}-{V4} ip={V4} IP-{V4}",
    "Use the new version. 8.8.8.8 is down": f"Use the new version. {V4} is down",
    "地址是8.8.8.8。": f"地址是{V4}。",
    "::ffff:8.8.8.8": f"::ffff:{V4}",
    "[2a00:1450:4001::200e]:443 IPv6:2A00:1450::1.": f"[{V6}]:443 IPv6:{V6}.",
    "2a00:1450::1: refused; 2a00:1:2:3:4:5:6:7:443": f"{V6}: refused; {V6}:443",
    "2606:4700::/32 2002:5db8:d822::1 2001:0:4136:e378::1": f"{V6}/32 {V6} {V6}",
}
UNTOUCHED = [
    f"{EMAIL} {V4} {V6}",
    "@mill, a@b, me@localhost, a @ b.org, https://mill.org/@jo.mill, x@w.T",
    "logo@2x.png lodash@4.17.21 react@18.2.0-rc.next",
    "10.0.0.1 127.0.0.1 192.168.1.1 255.255.255.0 0.0.0.0 224.0.0.1 172.16.0.1",
    "1.2.3 1.2.3.4.5 1.3.6.1.4.1.9 256.1.1.1 1.2.3.4567 01.02.03.04 1.000.000.000",
    "v1.2.3.4 1.2.3.4b2 version 4.0.30.1 Version=4.0.0.0 ver. 2.1.0.3 pkg==1.2.3.4",
    'AssemblyVersion("1.0.0.0") "version": "1.2.3.4" Section 3.1.2.1 § 4.2.1.1',
    "(KHTML) Chrome/120.0.0.0 Safari/537.36 libmill-1.2.3.4.tar.gz",
    "std::vector dead::beef x[2000::2] 12:30:45 2019:10:12 00:1a:2b:3c:4d:5e",
    "::1 fe80::1 fd12:3456::1 fe80:0:0:0:2a00:1450::1 ff02::1 2001:db8:1::5",
]


def test_addresses_are_masked_and_their_look_alikes_stay(tmp_path):
    texts = [*MASKED, *UNTOUCHED]
    results = cleaned(tmp_path, texts, pii=True)
    assert not differences(texts, results, [*MASKED.values(), *UNTOUCHED])


def test_ipv4_as_ipaddress_has_it(tmp_path):
    rng = random.Random(3)
    numbers = [rng.getrandbits(32) for _ in range(5000)]
    starts = [a << 24 | b << 16 for a in (100, 169, 172, 192, 198, 203) for b in range(256)]
    starts += [a << 24 for a in range(1, 256)]
    starts += [base << 16 | c << 8 for base in (0xC000, 0xC633, 0xCB00) for c in range(256)]
    numbers += [start + step for start in starts for step in (-1, 0)]
    disputed = ipaddress.ip_network("192.0.0.0/24")  # Python's versions differ on it.
    addresses = [a for a in map(ipaddress.IPv4Address, numbers) if a not in disputed]
    texts = [f"at {address}." for address in addresses]
    expected = [f"at {V4 if a.is_global and not a.is_multicast else a}." for a in addresses]
    assert not differences(texts, cleaned(tmp_path, texts, pii=True), expected)


def test_ipv6_as_ipaddress_has_it(tmp_path):
    rng = random.Random(4)
    texts, expected = [], []
    for _ in range(4000):
        first = rng.choice([0x2001, 0x2400, 0x2A02, 0xFC00, 0xFE80])
        second = rng.choice([0x1FF, 0x200, 0xDB7, 0xDB8, 0xDB9, 0x4860])
        groups = [first, second, *(rng.choice([0, rng.getrandbits(16)]) for _ in range(6))]
        address = ipaddress.IPv6Address(":".join(f"{group:x}" for group in groups))
        spelling = rng.choice([address.compressed, address.exploded, address.compressed.upper()])
        texts.append(f"at {spelling}, then")
        expected.append(f"at {V6 if address.is_global else spelling}, then")
    assert not differences(texts, cleaned(tmp_path, texts, pii=True), expected)


def test_a_text_is_masked_the_same_wherever_it_stands(tmp_path):
    rng = random.Random(5)
    pieces = [*"a.@:-/ 'é水", "mill.org", "8.8.", "8", "2a00:", "::", "xn--", "version"]
    texts = ["x" + "".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(20_000)]
    forward = cleaned(tmp_path, texts, pii=True, runner="single")
    assert not differences(
        texts, forward, cleaned(tmp_path, texts[::-1], pii=True, workers=3)[::-1]
    )
    assert sum(EMAIL in text for text in forward) > 50


def test_long_runs_take_linear_time(tmp_path):
    units = ["a", "@", "a@", "a.", "1", "1.", "2a00:", ":", "1-", "'"]
    texts = [f"x@{unit * 500_000}@" for unit in units] + ["-" * 500_000 + "10.0.0.1 " * 50_000]
    assert not differences(texts, cleaned(tmp_path, texts, pii=True), texts)


def test_each_kind_can_be_left(tmp_path):
    texts = ["a@mill.org 8.8.8.8"]
    assert cleaned(tmp_path, texts, pii=True, set="pii.ips=false") == [f"{EMAIL} 8.8.8.8"]
    assert cleaned(tmp_path, texts, pii=True, set="pii.emails=false") == [f"a@mill.org {V4}"]


def test_masking_comes_before_punctuation_is_removed(tmp_path):
    assert cleaned(tmp_path, ["jo@mill.org"], pii=True, normalize="punct") == ["emailexamplecom"]


def test_masking_comes_before_case_is_lost(tmp_path):
    lowered = cleaned(tmp_path, ["In Chrome/120.0.0.0"], pii=True, normalize="lower")
    assert lowered == ["in chrome/120.0.0.0"]
