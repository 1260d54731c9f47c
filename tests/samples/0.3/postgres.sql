--
-- PostgreSQL database dump
--

\restrict xokiuOEJczBMe1uOTP9OqXcLw3CbMd8N6CUml2tvnYOLe5oLo7Qd3v3rpiEPKkp

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: refuse_older_replica(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.refuse_older_replica() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE 'a newer Hostward has upgraded this database, so upgrade this replica too';
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: approvals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.approvals (
    id text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    binding bytea NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    expires bigint NOT NULL,
    answered bigint,
    answered_by text COLLATE pg_catalog."C",
    answered_via text COLLATE pg_catalog."C",
    sealed bytea NOT NULL,
    same_write bytea,
    doubt text COLLATE pg_catalog."C"
);


--
-- Name: audit; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    call_id text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    verdict text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL COLLATE pg_catalog."C",
    upstream bytea NOT NULL,
    previous bytea NOT NULL,
    hash bytea NOT NULL,
    approval text COLLATE pg_catalog."C",
    sealed_details bytea
);


--
-- Name: audit_drafts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_drafts (
    operation text NOT NULL COLLATE pg_catalog."C",
    call_id text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL
);


--
-- Name: audit_ends; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_ends (
    pruned_seq bigint NOT NULL,
    pruned_hash bytea NOT NULL,
    last_seq bigint NOT NULL,
    last_hash bytea NOT NULL,
    mac bytea NOT NULL
);


--
-- Name: audit_payloads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_payloads (
    seq bigint NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: audit_upstreams; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_upstreams (
    digest bytea NOT NULL,
    description text NOT NULL COLLATE pg_catalog."C",
    last_seq bigint NOT NULL
);


--
-- Name: audit_usage; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_usage (
    day bigint NOT NULL,
    server text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    calls bigint NOT NULL,
    refused bigint NOT NULL,
    bytes_before bigint NOT NULL,
    bytes_after bigint NOT NULL,
    third_party_bytes bigint NOT NULL,
    counted_calls bigint NOT NULL,
    tokens_before bigint NOT NULL,
    tokens_after bigint NOT NULL
);


--
-- Name: contexts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.contexts (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    tainted bigint NOT NULL,
    created bigint NOT NULL,
    used bigint NOT NULL,
    expires bigint NOT NULL
);


--
-- Name: conversations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.conversations (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    saved bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: credentials; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.credentials (
    principal text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    terms text NOT NULL COLLATE pg_catalog."C",
    sealed bytea NOT NULL,
    holder text COLLATE pg_catalog."C",
    held_until bigint NOT NULL
);


--
-- Name: edit_copies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.edit_copies (
    id text NOT NULL COLLATE pg_catalog."C",
    side text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: editor_calls; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.editor_calls (
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: editor_secrets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.editor_secrets (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: edits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.edits (
    id text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    expires bigint NOT NULL,
    open_until bigint,
    bytes bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: fact_batches; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.fact_batches (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    epoch text NOT NULL COLLATE pg_catalog."C",
    latest bigint NOT NULL
);


--
-- Name: facts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.facts (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL,
    batch bigint DEFAULT '9223372036854775807'::bigint NOT NULL
);


--
-- Name: grants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.grants (
    id text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    granted_by text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: handles; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.handles (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL,
    filled bigint DEFAULT 0 NOT NULL
);


--
-- Name: notices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.notices (
    server text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL COLLATE pg_catalog."C",
    first_seen bigint NOT NULL,
    last_seen bigint NOT NULL,
    times bigint NOT NULL
);


--
-- Name: observations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.observations (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: operations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.operations (
    id text NOT NULL COLLATE pg_catalog."C",
    same_write bytea NOT NULL,
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    call_id text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    approval text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    round bigint NOT NULL,
    holder text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    updated bigint NOT NULL,
    expires bigint NOT NULL,
    resolved_by text COLLATE pg_catalog."C",
    undelivered bigint NOT NULL,
    result_expires bigint NOT NULL,
    sealed_arguments bytea,
    sealed_result bytea
);


--
-- Name: rests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.rests (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    filled bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: single_use; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.single_use (
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: store; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.store (
    version bigint NOT NULL,
    key_fingerprint text NOT NULL COLLATE pg_catalog."C"
);


--
-- Data for Name: approvals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.approvals (id, principal, context, binding, state, created, expires, answered, answered_by, answered_via, sealed, same_write, doubt) FROM stdin;
93d0ab1477a0c781	local	4dc1ec0a83fb80bdbc983631cbb3a2fa	\\x4056b7bd36d3bec56b450ec9be04cae0ea6741ce0d932536e9d0797e6ccf9ed2	pending	1798626074225091	4952226074225091	\N	\N	\N	\\x014ba0f2184574f3c234b5bd7c7b0a486c7051b1504e9f6b64f082558e58ad326eadbc7cfd00f9340daee85857381fc06a53fba04f7602b6cf1c6028c7be36f0fa23408a79e8125957fca7e807a70415657485a04e36307f60c806ed5c2c042c2c2d2b3992ed05687f234fac9341f8078baa200adf50402b792066a1c1bbf0c00f454e120fe4392c391570bff789bd2b4b37a713f80104cf79443ce47d3118348c77a0aff1563e80771fd0bf7c6785fbd79a5c15fbf1f36c417c4c9cff204a5f335b32181e6e984829bfe94e8201abd0b9c44e9f2f7aa53e3b912a86223d42a832cce9f03497e8483ce7c8d00a31fc99a903ef9e7c3696ccf1923b1ccc659db979b486f5486fa8b89c7eba8a2ea4afcc16cbce5203616571741ef56c4fd5fa9f72955efe36720b06333219069b24ba9c4eccf74d9cb97b8b5398365ef3346589efb2cacf58780ee616b72033ae65cb2938e0bf0222afe8cc57f64cb079b8d749a4b70ff050d8d7f1f432fc1f03c5190d43da1e8f8044a525713972e69eaf53e9ec8ce5b8594cf4be095c0c7c470135953803debe8d06a2e1f547c7b8d304503d38cf0fa88cb26b991b36fb2e2501e06def3e86efb2896a8e1be19f3e460d011311bfa74687fbc922bcd9031f8a788d70ab3e600500c364f7d35c972b193ed0ff175b7dc00211071d069df9a6151c02fb1bece5d06c939f4ee87a6b4978615e75310ba71ad879e6e60fc1a9658e879140802824ae1001315a8ff4342950f76c37e6435d88930b5e10a8eafdbe3932878dcae80b0704bb40476276c544152d88141e8045020a9fd3be168603955399c49e05dc38ab26e64897a4d4809a16cb7d12b25b4c69286624558c26120d52b8268f1573735e9bb61015004cb4d726d120088c99c3d1549b831a3261068672b47f22f1a0c5cd897be09567befbd8c39c2f456c7863c207719deaed9fc6aa4f5dcea3ac4245ab3f1c57b705023417933fd2c4bbd755e53bc6b337be1520697748640e7917f13825069528f85c5b8fbff4296d3090da63a689eb266712db2e1d0e59b6f944178981e16a3811f3ba3ae2c5b29d3adb103e70e58854c879022a4960dad3c99f22459d0f8ae6e5fe2a4f142d9c5bba76decbea6256093d76a67b5c894fe75a924c6ccfa980c01118f9a223b39912fb3dc5ae9c3600e3439563605ead437aeff0c738c36b420782cc9881e6cbb72e8668d5631aaff0543618d78bd86d1403d1cd71c2b1194d06686910071e2b455836ae21953df77784d0545c10d95616f7cb8238a1235bed5d54a49421de7159b1bd817dcdf22ee031c13f02117ff1ffce11f816fd0415b631826e84f3a20cd9406ddd701cb00211412e6065a4e3cb04b24df2910864d5b4c7b1cae20d71acc372c191ada71a928e46775c8e0adb6fead6896f46ee40a7bd5d0f401542a5149c0c6c139caaa74547cf6fb367d0d46ad292dea227a801f60061a6ccc5867a7c86013f58e190be699483	\\xd5cc56f9771d13c0116b504f2f5ec92292077ede7ac8bd39cc7e346c34a80ef1	\N
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (seq, at, call_id, principal, context, server, name, verdict, status, body, upstream, previous, hash, approval, sealed_details) FROM stdin;
1	1798626074142568	0663d7443a6fb7345311f4	local	4dc1ec0a83fb80bdbc983631cbb3a2fa	office	office__look	allow	ok	{"caller":"run","turn":1,"method":"tools/call","rule":"read","arguments_hash":"81eaad4df5aa8b171686f3875e3a3a9c3e3e6d2eeb5511e054288e22269f7956","status":"ok","bytes_before":305,"bytes_after":347,"third_party_bytes":15,"latency_us":79728}	\\x3151e31be0bdfe2b5bdf2e6080329b8a	\\x	\\x643b5cd3b9e8720fa1d6631e5a85a11f	\N	\N
2	1798626074234415	0663d7443c4d0b345311f5	local	4dc1ec0a83fb80bdbc983631cbb3a2fa	office	office__post	ask	needs-input	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"93d0ab1477a0c781","by":"","via":""},"arguments_hash":"aaa8ec39eeed72cbe342608e8fa9821482718934af271742772011e38cfd109d","status":"needs-input","latency_us":49399}	\\x3151e31be0bdfe2b5bdf2e6080329b8a	\\x643b5cd3b9e8720fa1d6631e5a85a11f	\\x7f4388b729f8fc308392f8e9af1d8bc9	93d0ab1477a0c781	\\x01827260bc29eba23ef6de10eaaed84ec6af5e332ddd1e14450551e4d738918a05cb075b8d9eb447f0eabfe925fdedf3159312e44126b24af444ffadc7e94005bfb912073c850b64f3c83dd915863a617765ed0389dd1a5eb3dbd673ac6e8fe6ec65bff13ce27f10cf9faca6674e68db1a205460188d4dfd8ff680ddeb44c2bc4983a3b5ab8adf03a9c8b03b28071a7d8bee860975e1eafd80125cc3b157c56512a501b1328f2efaa9ea97b0bf89c8584af796d3b7de2ffdc2060b7df8ed5791b138fe32512fb22233bdfd8125952a62f1dda16fea342aafe00e9a634df6
3	1798626074260510	0663d7443c4d0b345311f5	local	4dc1ec0a83fb80bdbc983631cbb3a2fa	office	office__post	ask	pending	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"93d0ab1477a0c781","by":"","via":""},"arguments_hash":"aaa8ec39eeed72cbe342608e8fa9821482718934af271742772011e38cfd109d","status":"pending","latency_us":24751}	\\x3151e31be0bdfe2b5bdf2e6080329b8a	\\x7f4388b729f8fc308392f8e9af1d8bc9	\\x9dea3b74a919ce1f8c5f54c8ddfa2e23	93d0ab1477a0c781	\\x01fa6111cd3c6f868ee223e191ea9fda0b4891c24998500ef1190b64f3a847505e3a5e160950040edb5d53ca6428b62cc8e8ecf64698fc034da5606764b346cc90651e744898b7975b0ad855d9c8cb8f92feb29f3d3eb258a08973269edd215e4813cd2645383776851063e78982a860cc14815754e5b40cf3962659840ce2be7f3a8b4b7ff56666a5d2c3e2a995c9741fef12c52b934c747a2a1bc71c1bab2d9829779755aab279ef0fb58f95cdf615b65b4d6afe534dca571242852b9a34a736ecbf949265acc449fa1b12c6e37eecf51be493f3f7e5fa7bd4d3607d8e
4	1798626074795124	0663d7444147b92568febc	local	default	office	office__pay	allow	unknown	{"caller":"command line","method":"tools/call","rule":"access-allow","arguments_hash":"81eaad4df5aa8b171686f3875e3a3a9c3e3e6d2eeb5511e054288e22269f7956","status":"unknown","operation":"202c35203099f44d","latency_us":283730}	\\x982b5e460459e13b1d64fce1c526eea2	\\x9dea3b74a919ce1f8c5f54c8ddfa2e23	\\xeefbfc0d4db0cfd9a9785ffe124a30d3	\N	\N
\.


--
-- Data for Name: audit_drafts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_drafts (operation, call_id, sealed) FROM stdin;
\.


--
-- Data for Name: audit_ends; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_ends (pruned_seq, pruned_hash, last_seq, last_hash, mac) FROM stdin;
0	\\x	4	\\xeefbfc0d4db0cfd9a9785ffe124a30d3	\\xf492c3f54d3b392b6e9ee13f4b89088ccad885ff1b0448778fdd7c21c19de5d9
\.


--
-- Data for Name: audit_payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_payloads (seq, expires, sealed) FROM stdin;
1	1799230874142568	\\x01614444712f01965d1625b693958b2db5514c36d16b9ecb250cba4a1f189d08864357d59b56808b635e56cf0d92070591cd2cecc4eedcb396e265ceb10571954a342864bf1d6e03821d86ca14f4e675c959682a3f45419e0f1e5ead31bd6f36558f2971f4bb95c168580db92aec154e1f213c45ea94572cb3813c6ea98bd61b10399b90a3410f5399d744d7ed82cdd9651674eedff46905f620165d7ba345960946ebc0867e9b061d7824f98835569511a8a00e84c41ff046be551ce8f4bee357b6dc7b296ee0fda16e61e9cd9bf75f60fd2a40eb541a6ffccd56a01f40ce92ddb978c335de7f43249012a08c3164fd10e7c686775458d995ff78503a064e93222739d4caaf8aade93527301d0e5a76309277bfa2004abd88652e1a6de87c7516ff88be88b04a39a15a942e03110b9988335c9abb51409d443cedcbe9929db1c931f4983b8763de075aa59740a81525b11f360365aed737b851e0f717eaa81482cf70c0516e88bb9873d44128d0f41fb95c44dc22f0864efbbac60393f6c535b5567836ecf5d28f8ad7ff5786a73c5471708ec6489a03cc18091e060a07c9e3b990255eb9fe9859ce9944dd2e65a2ec551f9ff31d0bcfe92f3cc50a77df69e2ffe1dcf120b143a539106f95621f7e8fde96881483960f357d0f24c0fdf0a301a83a067b76c13a6a9f877216
2	1799230874234415	\\x012f511895ed3bfbecad1d29c60309e70d22ac6fc4afe173ca000710cb9ff99bdea0f2f7166db149b265ab1992373018d574b63e693b0601152bef454b62c1ff16639655ba3bf963d204bee37d99f8dd1c1be73f089e2fcdd0ce5dd1df9db2054f4843ef86f0b21c8eb5a6e5fadccebfcd6577616351e6daf54cb3ed492179cd265d
3	1799230874260510	\\x01af90383d06aff01202fad71293bf8bf7de391d81378b133f52c7d8ce2318d668f441eb43f2ac05a83a875ca702e0e5b2f8757aa504b08ff6ea1d964aff02880c40633608acc0d070f99f8e130167f118169a7e5a674531146bc7bbec4836b2304ea65211df5e29d2207ded2d53208216a04572bfa100555a579abd42200685d6bb
4	1799230874795124	\\x015876a3deba579848b68e33f5dad801d0c9af57b288afc82ce962589f1012d57c75524c93275d2b095e9690f866b1513f3634d6a04118f41b6f5ed101b3b13547ed78f968e3acdbbe8a5d5c0f0574956de76cbbcd28556246
\.


--
-- Data for Name: audit_upstreams; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_upstreams (digest, description, last_seq) FROM stdin;
\\x3151e31be0bdfe2b5bdf2e6080329b8a	{"launch":"${env:FIXTURE} scripted script.json","client":"5294-1","trust":"untrusted","config_digest":"bd4890d6725b389fb28122d2d2ff7cfec6e772dec778902816bb1a643a9b4afe","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	3
\\x982b5e460459e13b1d64fce1c526eea2	{"launch":"${env:FIXTURE} scripted script.json","client":"5313-1","trust":"untrusted","config_digest":"52051f1d3ed5435b99bdd7873adeafc9b7f7c9dbb59adbdbd049a148b706fcc2","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	4
\.


--
-- Data for Name: audit_usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_usage (day, server, name, calls, refused, bytes_before, bytes_after, third_party_bytes, counted_calls, tokens_before, tokens_after) FROM stdin;
20817	office	office__look	1	0	305	347	15	0	0	0
20817	office	office__post	1	0	0	0	0	0	0	0
20817	office	office__pay	1	0	0	0	0	0	0	0
\.


--
-- Data for Name: contexts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.contexts (principal, context, tainted, created, used, expires) FROM stdin;
local	4dc1ec0a83fb80bdbc983631cbb3a2fa	1	1798626073753914	1798626074056918	253402300799999999
local	default	1	1798626074769302	1798626074769302	1801218074769302
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.conversations (principal, context, saved, sealed) FROM stdin;
local	4dc1ec0a83fb80bdbc983631cbb3a2fa	1798626074294443	\\x018c7a1af260bface23d1450e212015f10085772522d2ab75da10a463b5316a921190b664953504b5a801ed33f541ed89a19d7b6d381e939d5a66b318806099d809a6df17c2f9ff524fb809063ab265af106bde992e447a364313c97d3dabd1f3c98064b04de0e3f031da76cf321b237b48915d6eccecccb1c9a141c8531ee0abbac296f8acbde02ad684bcc3b774ab9ad4789a4c14c1dd8d924ca9e5fa436eb5c65743a56b76eabd024f1bce7cd5380505769b38178f3a942c566657ecc9f5ac1e575ff69613668912f5b998a28a8e6db5d4bd7907d4f9d445d99f973985271605260f66da9a82eee28acb450f538e6c2e5bdd91647368061e5e309a35c99ee94e36e54055c125b5f45d780183bdc076015a51f0f05cde903d87f96b595b4cab5c3aa306c8daac2bd7b4efe02bf6bda27da8a996dc3ccd6f59ba3c2092ba1657e9465ddd12c8420136c08474d0f301342940e3a8184e6bfb9d2292b03e77f740af2ee71b4f5dc476c4bc86e225189a90ecf9985006cb66d1dd9af9351cb0bde9403f5e08bb78d8b9d0d45b44d505f90bdc52d96e246aa32b6de0f48c48ddc797d3efe7795c73874fbbad024ff5054a8004a33932e15080d3b32cede9ea987f81646fbe960eeac98fc1f5d052962e61cdc527325fd14c0a82655138c0de0ddf7eb0bee6c1a255af02c4907ca1b6d74bc5074b82ea7cfb3540f6f5ce648b8134c725d3d0924c654e0a58c9f4de8a8d9af971eda9b81d1d4dcb83bb3a53d78eb2a22be39353ff9c07dad7226580e3b9fd96d6f0007dd48fb202da57dda3f0fbf3cd32c01e8cb4a877e5332cf08155c5bb536a2940b15538f7777a7ab0a33a1752ed57170828f6a2a9b4c61e53e47b26ae770829d5b06a4b0f1b3989fe48a4e405d16cdfc7b8f6bb3dc772eb272bbfa67dd063b2b79ec221fd170b51dc78f74e3b9c956e0cbad6c122fb7616839974ab66cafc0cd632a0d526f1acafadb76b219883c44acc66ae80985f6b4785dd1d43d1f04cafe714f5d599fc2a4085019527bc0eba73e2f1cd39dd9439d130e5373ad1396de77f3bf2e14c7bbeac86ec74e2fd553fbf5d07d6c985b41412b13061b6723149150dd2d5d010ba9442d961ab608e4a45a14fb28e0a7add185b245a34565086539f1286675ff9173b91a2e573c24a7ed59da7ad04a600568cd3e846013ae92fd0b813f9af7323ef905c9c278f3df782f882d26d6768254e6b0243e414de892ab56b3c77d22784480f05de1951ba7cfde8297a0745751582ff1bf591c31537a8fae232d294a302d8e2d075c92b28b879805a005863b9a2240fc9a5c2e3127c0afc3e5660463706dad219646a823b3ba67d548bea36867ce33efbdd2f4eacee3065a7b49995697734730bc917ad4052c34a72cfe2fee9a9aeaf88ceacf17dac3c30a686fb8573cfae2fff713f910c854cb46eddbe762143c031c46085bb022a10943832c2ac715c6a1cb04a9159b1e7ae0e6a637d8ad9a39c63bc2cf38ed65172a62266e6d86478188d1f245c04159e50932a269b3a81b951e78f71321b20b5e71b9efedde5444857f2dc5d03dd9be6a1f2366555551a9b49a270144cfba6c0f341c9c8a411ec58bdecd4e9bf478de9f28a50022645b40e8b1ce3998784afacd6cceaaa3d587dd9d103d82c466b515fc29b827fde1c3a91770d48c54ccee4e0271e500b1abb298b31569af29dfc23c0d6c5c9f2485b9f277d103bf8fac7810f1b5f14ba464bfcde555b5cdac8a89ab9b2d3366bf620991c7b1369af06849f1aad89e44b1c97b117993ba1618385d8c487200a7a127d4e4c94eefe57aeada9bea8fe023ad8d1bd66d19c07ff4cecb94866ae8d25254d68bdbdbcb227488943696ceb2cfd5869840f01bb460c80fa22db501c03997a3ba812eaca872534addb94e09478e23fcdb0a3752044568e9ca5a58cf4cdd943cba1a3a344f48ebee7da007c144174e0ab5f0455f3cd2a93bcb9bf189bf97726fa1b429d0e17c72a3b489990a39ce3faf2e661569b8a0d15f0b75bd3e757dc1342ea5a4f2c354854567ff50d0fd946e27ba6d98f3284e49e19c04b037f7034102361ebd2763b79885f9b7c8369ac007d501ecf1dc9800c01e401951348853f959b2dd72ab2dda0c2f7d527f4a7ddb8a53ac544f17b86a44f1f1a8343b2d89f2471492a4
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.credentials (principal, server, terms, sealed, holder, held_until) FROM stdin;
\.


--
-- Data for Name: edit_copies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.edit_copies (id, side, expires, sealed) FROM stdin;
\.


--
-- Data for Name: editor_calls; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.editor_calls (digest, expires, sealed) FROM stdin;
\.


--
-- Data for Name: editor_secrets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.editor_secrets (principal, context, server) FROM stdin;
\.


--
-- Data for Name: edits; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.edits (id, created, expires, open_until, bytes, sealed) FROM stdin;
\.


--
-- Data for Name: fact_batches; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.fact_batches (principal, context, epoch, latest) FROM stdin;
local	4dc1ec0a83fb80bdbc983631cbb3a2fa	4aaf420a994651f21a6bb03d0bb30e84	1
\.


--
-- Data for Name: facts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.facts (principal, context, digest, expires, sealed, batch) FROM stdin;
local	4dc1ec0a83fb80bdbc983631cbb3a2fa	\\x6d41b4de3a4d8ed5dd236761222eaae5d1194d8a4e42066628c8c03afe417f2a	253402300799999999	\\x010d8450e8cb02f275b7723873410dee150ac007b1ef547aaa1e430b4f738522e78c66d316858c4ac3b8bd0acc162f275a17d26fe3a7a674a6340920527c5b39250c2752971b98144d11501ec25ad672d5	1
\.


--
-- Data for Name: grants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.grants (id, principal, server, tool, granted_by, created, expires, sealed) FROM stdin;
\.


--
-- Data for Name: handles; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.handles (principal, context, digest, expires, sealed, filled) FROM stdin;
\.


--
-- Data for Name: notices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.notices (server, kind, message, first_seen, last_seen, times) FROM stdin;
\.


--
-- Data for Name: observations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.observations (principal, context, digest, expires, sealed) FROM stdin;
\.


--
-- Data for Name: operations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.operations (id, same_write, principal, context, call_id, server, tool, approval, idempotency_key, state, round, holder, created, updated, expires, resolved_by, undelivered, result_expires, sealed_arguments, sealed_result) FROM stdin;
202c35203099f44d	\\xab443732cd33ac5d3c64ddf809c89623a432a9a226bfaf726a524839828c154d	local	default	0663d7444147b92568febc	office	pay	\N	\N	unknown	0	c6d4a89b38cafbfb	1798626074774983	1798626074790240	1798626674790240	\N	0	1798626674790240	\\x01810df96bf4489aaa5b0730e0dbfe2fe93cf3486235cfca048e634ffdd4955c41be16b82d5bcfaba445dd9581	\N
\.


--
-- Data for Name: rests; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.rests (principal, context, digest, expires, filled, sealed) FROM stdin;
\.


--
-- Data for Name: single_use; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.single_use (digest, expires, sealed) FROM stdin;
\.


--
-- Data for Name: store; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.store (version, key_fingerprint) FROM stdin;
3	52894f0a1cea7463
\.


--
-- Name: approvals approvals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);


--
-- Name: audit_drafts audit_drafts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_drafts
    ADD CONSTRAINT audit_drafts_pkey PRIMARY KEY (operation);


--
-- Name: audit_payloads audit_payloads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_payloads
    ADD CONSTRAINT audit_payloads_pkey PRIMARY KEY (seq);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (seq);


--
-- Name: audit_upstreams audit_upstreams_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_upstreams
    ADD CONSTRAINT audit_upstreams_pkey PRIMARY KEY (digest);


--
-- Name: audit_usage audit_usage_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_usage
    ADD CONSTRAINT audit_usage_pkey PRIMARY KEY (day, server, name);


--
-- Name: contexts contexts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.contexts
    ADD CONSTRAINT contexts_pkey PRIMARY KEY (principal, context);


--
-- Name: conversations conversations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (principal, context);


--
-- Name: credentials credentials_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (principal, server, terms);


--
-- Name: edit_copies edit_copies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.edit_copies
    ADD CONSTRAINT edit_copies_pkey PRIMARY KEY (id, side);


--
-- Name: editor_calls editor_calls_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.editor_calls
    ADD CONSTRAINT editor_calls_pkey PRIMARY KEY (digest);


--
-- Name: editor_secrets editor_secrets_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.editor_secrets
    ADD CONSTRAINT editor_secrets_pkey PRIMARY KEY (principal, context, server);


--
-- Name: edits edits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.edits
    ADD CONSTRAINT edits_pkey PRIMARY KEY (id);


--
-- Name: fact_batches fact_batches_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.fact_batches
    ADD CONSTRAINT fact_batches_pkey PRIMARY KEY (principal, context);


--
-- Name: facts facts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.facts
    ADD CONSTRAINT facts_pkey PRIMARY KEY (principal, context, digest);


--
-- Name: grants grants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);


--
-- Name: handles handles_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.handles
    ADD CONSTRAINT handles_pkey PRIMARY KEY (principal, context, digest);


--
-- Name: notices notices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (server, kind, message);


--
-- Name: observations observations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.observations
    ADD CONSTRAINT observations_pkey PRIMARY KEY (principal, context, digest);


--
-- Name: operations operations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);


--
-- Name: rests rests_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.rests
    ADD CONSTRAINT rests_pkey PRIMARY KEY (principal, context, digest);


--
-- Name: single_use single_use_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.single_use
    ADD CONSTRAINT single_use_pkey PRIMARY KEY (digest);


--
-- Name: approvals_binding; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_binding ON public.approvals USING btree (binding, state);


--
-- Name: approvals_doubt; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_doubt ON public.approvals USING btree (doubt) WHERE (doubt IS NOT NULL);


--
-- Name: approvals_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_pending ON public.approvals USING btree (principal) WHERE (state = 'pending'::text);


--
-- Name: approvals_write; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_write ON public.approvals USING btree (same_write);


--
-- Name: audit_approval; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_approval ON public.audit USING btree (approval, seq) WHERE (approval IS NOT NULL);


--
-- Name: audit_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_call ON public.audit USING btree (call_id);


--
-- Name: audit_details; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_details ON public.audit USING btree (at) WHERE (sealed_details IS NOT NULL);


--
-- Name: editor_calls_expires; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX editor_calls_expires ON public.editor_calls USING btree (expires);


--
-- Name: edits_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX edits_open ON public.edits USING btree (created) WHERE (open_until IS NOT NULL);


--
-- Name: facts_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX facts_batch ON public.facts USING btree (principal, context, batch);


--
-- Name: handles_filled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX handles_filled ON public.handles USING btree (principal, filled);


--
-- Name: handles_live; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX handles_live ON public.handles USING btree (principal, context, expires);


--
-- Name: operations_created; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX operations_created ON public.operations USING btree (created);


--
-- Name: operations_undelivered; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX operations_undelivered ON public.operations USING btree (same_write) WHERE (undelivered = 1);


--
-- Name: operations_unsettled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX operations_unsettled ON public.operations USING btree (same_write) WHERE (state = ANY (ARRAY['running'::text, 'suspended'::text, 'unknown'::text, 'unverified'::text]));


--
-- Name: rests_filled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX rests_filled ON public.rests USING btree (principal, filled);


--
-- Name: single_use_expires; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX single_use_expires ON public.single_use USING btree (expires);


--
-- Name: contexts refuse_older_replica; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER refuse_older_replica BEFORE INSERT ON public.contexts FOR EACH STATEMENT WHEN ((current_setting('hostward.locks'::text, true) IS NULL)) EXECUTE FUNCTION public.refuse_older_replica();


--
-- Name: operations refuse_older_replica; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER refuse_older_replica BEFORE INSERT ON public.operations FOR EACH STATEMENT WHEN ((current_setting('hostward.locks'::text, true) IS NULL)) EXECUTE FUNCTION public.refuse_older_replica();


--
-- PostgreSQL database dump complete
--

\unrestrict xokiuOEJczBMe1uOTP9OqXcLw3CbMd8N6CUml2tvnYOLe5oLo7Qd3v3rpiEPKkp

