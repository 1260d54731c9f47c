--
-- PostgreSQL database dump
--

\restrict jxoXMM6e8X8of1zdioG89jHQ9e4i4al3WjYtv8xksLVtnhljYPw21ztAJg5XQmY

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
    sealed bytea NOT NULL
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
    hash bytea NOT NULL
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
-- Name: facts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.facts (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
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
    sealed bytea NOT NULL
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

COPY public.approvals (id, principal, context, binding, state, created, expires, answered, answered_by, answered_via, sealed) FROM stdin;
3c6b7948e1e80a53	local	817c479d81252b46a2c4600360a6d136	\\xe5c5fb5c588bf115765924ec8b3ff60a06c061681d5c82d16b5b60bb46204fd4	pending	1798620102479832	4952220102479832	\N	\N	\N	\\x01c1a0f4d423be9193bf75c17e3cfb9a66fb26b94b2afd7365d0894b1c6eedb0a3afd6a30d34ca6650841ec529a003af30a1fb2b453500e54f77cc9e0a4b1105b18bcab5ab7ed2d950cc8e8e83f16e4795db642a17c29dc353318ee411f0a3364e0e06038eee96bfccd9d580441be54cee159fa999f85bfb76e22460d78e5039ac8cfe3bc1d8a053c6bf7689a7345b29e031d7495f8701b8edb0db6d7989bef1c5a562c24c3e770b85f1d0589f74869a3a0a9124ac8c86bdd22427c1dd6517fb09a87c339474d75c4469a39e35a6aaea7b78d5e617e54c3faba7bb7dc395ea086b9c44e1efbfdd2c9e1bceea2f5027b67c0936c3ed2cc76ea146c657e8feb9c9d6b9e6b7f7e0cae9278efc96eadad08ae0ff8aed9224cf42ce73d63fd488bd810b2bd86158476827b501ce9b187d07bdf5469d5fdd2742b8356c9cd55fec30bb263387304429e764844b15de4bc3ed5a4c032b9ca13e9e71eec6ae30259a81ccd8ff3d22c9a1bfdf3aea6e1c8fb7d799cd44a010643c604265881e1b772c5f251930cc86171087c12d00a22116e58896bc1472a8fb657694337881b9d357
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (seq, at, call_id, principal, context, server, name, verdict, status, body, upstream, previous, hash) FROM stdin;
1	1798620102235086	0663d5e04463191d64b916	local	817c479d81252b46a2c4600360a6d136	office	office__look	allow	ok	{"caller":"run","turn":1,"method":"tools/call","rule":"read","arguments_hash":"def83e4bb3dc1f7db12b92783bd24743372fb9dc86a7f74fb36f81474fa23ed7","status":"ok","bytes_before":305,"bytes_after":347,"third_party_bytes":10,"latency_us":209042}	\\x85ba579d0752b0973a8b5395467e125c	\\x	\\x92ea20ecb573a38c32b4ef7031fd0dd6
2	1798620102498173	0663d5e0494e191d64b917	local	817c479d81252b46a2c4600360a6d136	office	office__post	ask	needs-input	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"3c6b7948e1e80a53","by":"","via":""},"arguments_hash":"77d5375f5e684e1448eb9e74e6f56183003f897f8a78c6c899f24dc753ab478c","status":"needs-input","latency_us":149832}	\\x85ba579d0752b0973a8b5395467e125c	\\x92ea20ecb573a38c32b4ef7031fd0dd6	\\x6421a7422e19762337f7eed118f42f69
3	1798620102544411	0663d5e0494e191d64b917	local	817c479d81252b46a2c4600360a6d136	office	office__post	ask	pending	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"3c6b7948e1e80a53","by":"","via":""},"arguments_hash":"77d5375f5e684e1448eb9e74e6f56183003f897f8a78c6c899f24dc753ab478c","status":"pending","latency_us":45680}	\\x85ba579d0752b0973a8b5395467e125c	\\x6421a7422e19762337f7eed118f42f69	\\x04bb1ac7f73252f45e66e84b44d502ae
4	1798620103656046	0663d5e052865b66d864df	local	default	office	office__pay	allow	unknown	{"caller":"command line","method":"tools/call","rule":"access-allow","arguments_hash":"def83e4bb3dc1f7db12b92783bd24743372fb9dc86a7f74fb36f81474fa23ed7","status":"unknown","operation":"ce9091aa161c348a","latency_us":703427}	\\xf2bebb8f32020dc748d59f98ed015fff	\\x04bb1ac7f73252f45e66e84b44d502ae	\\x3a5848eef7be58bc20f18d9c7cd0f0cf
\.


--
-- Data for Name: audit_ends; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_ends (pruned_seq, pruned_hash, last_seq, last_hash, mac) FROM stdin;
0	\\x	4	\\x3a5848eef7be58bc20f18d9c7cd0f0cf	\\xef51f58a4bfc5e5f6da84b4d62a9f2a2e2a10772b67ea6bc91c0eff7cdbaf11b
\.


--
-- Data for Name: audit_payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_payloads (seq, expires, sealed) FROM stdin;
1	1799224902235086	\\x01900bba7f97ff96085d89a191e014c46ca9835716a4022f1547e340b9d7e155036555602ad5ad5ac5f7858b611e7cad3cf2a536517115194fa897a5422490795cf494da90dd7f07d050b3a64e291623adf2036f1296f4f4ee31fd96c9b238af435e27f8f7bb95830f70644fc773155a3c9cef20eaed6d5e768fa3e6cce295f01022ff029e5e83de0112a8057f05746ad1f9f8f00ad28bde344675686e4ff94be16e967c5f3668bae76cbd76c3a6d3492c48b1bdbbb8226413c2ac6e387987a574dc1e46021222378fe8c7a861f3c6a291161c3f6c77d737c25c00364a056e9da2068a7d0edecbdc3e94f59ae99fc86ad0e207f62d1b5e48478980fad6a2d64e8a0a6b890cfd5ad6104d469da978172d9558994324b1b3dd0b3b6d3c95a80aba0dfca509905b8e531b14c542a8d38b5e1c378da102cef24d69c510234a37304e97ef16d0defd2d702731f643ca25334ffbbad3fb0472ab06805ad72592231c5a9e27b50ac78ed581d3a2f51f607ff9e9a3a1e3698b8b756fc0b9461799b0460dd2fad9ac928be914b6072a4895e31a0b15175911917aa7df678d61db1668aa1a05b739bbddc81e187fd932ecd25bae4882cd0d2f6c8691bc77acbc20472807ac2d8ae44d96d30d10ba03ca4068e375229fd8c7fbce09ed9edc9c12d9718bc4552e7da444804898f152f415b9
2	1799224902498173	\\x0124a746a5f5e90083a018594503e532fcd5c1210d87b957475d3e9984cb8f21663e1c715e07883b849e5f28c20a0d743792eab0160daaddd1d80157c0dbdd55ddd050ab80892cea887758dbcf61e6d6eba937b384c567095dd8487fd760deb09d4908fc2b19f5ab0fbfdf35abf72db9c47d80c5ee1d12eee43d6df3664981efb362
3	1799224902544411	\\x0151da0db38706ce6442bb1d7af41c177b01f6822c264d6258093c2c5f534aeefce6dd8afdd098f3a17036393df57bbb150ab0daf2db06c9fdd3f6fcd4ca3beb25028810bcbf6cfaf723b7dc3e8a4d4042f23d4758d3428e603704ec3eeb19817f572ef37c1834ebc0d9ef69a4e454b6e1fccddf0bb8d63e23acb897078bc2b11f92
4	1799224903656046	\\x01fc2afab37d2329d111ccbe5ee9cf375faca113f692ffc5ddd4b4a6d57b72d15f347184be76ec1f7b15e93f504d238851f6a32e615881109cce70ceea444e02a087d4165246b84c4509926256132f3e328d488bdc46c7ae5e
\.


--
-- Data for Name: audit_upstreams; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_upstreams (digest, description, last_seq) FROM stdin;
\\x85ba579d0752b0973a8b5395467e125c	{"launch":"${env:FIXTURE} scripted script.json","client":"14962-1","trust":"untrusted","config_digest":"b1c3a0496b1563e1e057f0f9de85138fcc98cadc015e19b48455ed0f2b03d621","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	3
\\xf2bebb8f32020dc748d59f98ed015fff	{"launch":"${env:FIXTURE} scripted script.json","client":"15042-1","trust":"untrusted","config_digest":"4bf9bb0e576e2d1ec39d864ce4c3b4baefa81dc308bf9265da50df5d7b580f75","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	4
\.


--
-- Data for Name: audit_usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_usage (day, server, name, calls, refused, bytes_before, bytes_after, third_party_bytes, counted_calls, tokens_before, tokens_after) FROM stdin;
20817	office	office__look	1	0	305	347	10	0	0	0
20817	office	office__post	1	0	0	0	0	0	0	0
20817	office	office__pay	1	0	0	0	0	0	0	0
\.


--
-- Data for Name: contexts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.contexts (principal, context, tainted, created, used, expires) FROM stdin;
local	817c479d81252b46a2c4600360a6d136	1	1798620101364385	1798620102233427	253402300799999999
local	default	1	1798620103588740	1798620103588740	1801212103588740
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.conversations (principal, context, saved, sealed) FROM stdin;
local	817c479d81252b46a2c4600360a6d136	1798620102624884	\\x0136cf001b7ea7fe1512e50b88100f4a897393fedcb8d7c0da7a55c0fca2f5f3caf4a4b659bc6269ed17c1cc095c07502022b163378521702df455524cc533a9a9feb2e960075e43c7ea12e05941f21383b0269f22de2119640fdf311567a98d2239d7800c071be359ad653929b8be3b213d14269e561da9470379f445a4cb58dfe01c86947aedff0435b9634b528a29163a24bc4f5f202c2d08074e10768c4a64e36b3558fb89f78bba0e43525131049ff16d7f205fc65883973b2a7fa15a6cb80b5491467373db715313fcaa0a3d68d633a666b65ba0de44f5d10b8bb3dd3944dc9d059452da40d7e819a501ebeb897edaeee3bc2af97ba0e8633c9e866b64a783a4db07eda7b4e4ebc994b0977aad7377e8bb0f44db235f6a273395dafa19e78751c39d56392260bb1ff739563deb4bd706fc896bd03d0b9e25331a58527350f44b94d130538ae4d59429ed8c7debe22bcd1edd831ab81737ad918cd29c080ca6d87c46cded6df46340abc274de97234cb2b9145f21ef37ec8ab3a4594961c25bb26b6c42795d3c404b70e0e3e233d9b367e9b7091f31cd833c04dbca9406da9b1589cdf49815f2e11286b94489b961aa26ecb54a79fb2b146abc44cf9e394dc43f7ee33abda1d147f8dc020594a3c0054fed3266ed969792dd9ab204008a0e3f6a44fa7a5fc5415d42c3ad60c39fbd49f500ff3867b9f5711b8ecdb8868c0411eb05741f632297b15978ac9368e160da1d23327a82efde337d27f0900753eb596b8b9a421944ea555b2270f80b13327aa9bc2d3c25ef0a0c23778ea161f33f4ca11bdac13d5e063161de3d2138cc610edc2c2e0649f140dbc380f8d9dce28f0d809e773dc5387e15d357dc88250d117c3cfc7e471f85b89eb8b966e13687386aa523f08cb59a6a1e338e2d69cc0a8a42c67b698576bb9c5fcc0f0884eeb7b5412f473f07161e645b65892f6a408306e2c84186c2c13f04e0ffeac571d73fa7180af336d812356515b61a88efbe10cbd8c9190e3847181bd155dde8f1645e2c4a692e33f13070f007609e0f7c162c511eb5a81b894c1657c5c8a133576b36e0863a746b88a63cb522d9fa03aa8a8eb694f416a2b1bf2318b3486ecfa006395d238155c4ecfbea546ca2401604945c72a99dd014b1182f2b772fec08976e0e165c04861f66ddfe2c47664e116a8a14399841447c9ee9b1b9d0cdc9a97e806786c78384e7c31efb51bf908ab1b9333d7d56e1b87cd1d69b57718039dc5307fc879fe164ff71c2887a54185eff482e16ea0ddc41bf926d8d6059810d90703471e0433fe2f3eb828958895aecbe7f007c65c9cf75151a4fcf10c555edf0ccc349a7778494f0a42917dd5c00ded780f8b0204c201130ff27ad2daa93b94eea8c18276e4528a9c5240ac20897373e5e6abdcf49ca100952e139d87ad69fa1b6c493552d14fd5cc61192696cc57c60143169d6ba352f9d0f73001c6b74b51a8533960896a8657ab0118df6b451f1a7204846a83254054133427462fcb68e96e872126f298c34b6c0c131214e240d14779a6486d88a87734d37a0bf969537619a033f992a16f9a0b6080b8e27f854c481b6a09172536b8ae7525f2c79bba0b0cb82498d293b5ec41071ca4226fad87f4143625be260c46e7354ffd7d05dc869f3bebb14e71667fc863e7ec99e038f771cb36d9d90c1ec2385e5f3739336db6b737cc5028e451dcb99b9f86564a99b3d7defc8515105989222bec260b85bf9c2288027bc416d7209a7902ca4ba85
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.credentials (principal, server, terms, sealed, holder, held_until) FROM stdin;
\.


--
-- Data for Name: facts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.facts (principal, context, digest, expires, sealed) FROM stdin;
local	817c479d81252b46a2c4600360a6d136	\\xe6931d487bbda62f188f81a6929988972a9cf2bf4d81b9fc206a40e847d34cd2	253402300799999999	\\x0187487ead70e362da321aface3e260c5219b2b3428897e0209a148a70dc8a05b917060a04398fbab0ae672ed327ed4df13cff693577c98696fbfffbb852e61cf4c503ece867f1706621141b516df203f0
\.


--
-- Data for Name: grants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.grants (id, principal, server, tool, granted_by, created, expires, sealed) FROM stdin;
\.


--
-- Data for Name: handles; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.handles (principal, context, digest, expires, sealed) FROM stdin;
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
ce9091aa161c348a	\\x0a91d1bd705075889ef142452a82c381276c4e128530d1d9b2fb8b6ff6164a6b	local	default	0663d5e052865b66d864df	office	pay	\N	\N	unknown	0	8577b2d11ec90766	1798620103619794	1798620103636342	1798620703636342	\N	0	1798620703636342	\\x01ba284f3755db8834326079ceed929098d812e8ffefd285184f322c37ae3d346764a1bf8242d90be4616237de	\N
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
1	081223108068509b
\.


--
-- Name: approvals approvals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);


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
-- Name: single_use single_use_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.single_use
    ADD CONSTRAINT single_use_pkey PRIMARY KEY (digest);


--
-- Name: approvals_binding; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_binding ON public.approvals USING btree (binding, state);


--
-- Name: approvals_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX approvals_pending ON public.approvals USING btree (principal) WHERE (state = 'pending'::text);


--
-- Name: audit_call; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_call ON public.audit USING btree (call_id);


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
-- Name: single_use_expires; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX single_use_expires ON public.single_use USING btree (expires);


--
-- PostgreSQL database dump complete
--

\unrestrict jxoXMM6e8X8of1zdioG89jHQ9e4i4al3WjYtv8xksLVtnhljYPw21ztAJg5XQmY

