--
-- PostgreSQL database dump
--

\restrict PB4bZ3AsiYNBjbUUSjDlnR8rvhZap2YZDzZPD5EffKfmxB8DOpZXwLBeL2bj3dV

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
-- Name: parts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.parts (
    owner text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    sealed bytea NOT NULL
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
e022e2343183f158	local	d84ebd4a21a7dee46529144ff82f514c	\\x69056e706124995778ee60058f0d3b00c0a0ddc1fe14232ca7ac0c0ff483987c	pending	1798699566040486	4952299566040486	\N	\N	\N	\\x01d6c3145e7d3a69f2ec7343a5f8fddec5798afa007dd7c788e49e8637d9471ee9ec13834717ceb7e0c9352da42dbdf4b1e7ea80125b7091c60d271a311194544f8f2848b596f35a7190624dbf8ea62bf07084fd67b473fcd11a8691dc3e23303a249ffda0f2b7746375e33ad6379a27ff2e74a2abd0d930564bc5ca45502f1262623f7ca36ab785c49f3b724c83abee1319ef75270edefb0b413c5186c226a3a0fd2bd0bfebc2f1b281ec695451f3a38f9d33848021a75eb9efc7c39c172c52fd541e893ed963e7dc7bbf9ad63281d4f879ea2ba2a3a6a9c08ccf43efe7c87131bee3639b6c28afa0ff0f6d10f20bfcdd12b3377e4518290ae2c328f9fd9e713982532a4ae0abcee680327927cb5f29f2e09110368067f82966ed86832ecf19b1e33588177fdc4986a0b8f22eb955757efbc59726a8fb8306410107c134379e93aedb1320b5fa41a01e28a466f286d218d86c923de499b7f791676b8410226357de002ce4dd6a69827a9581e58fd30266a3418c25d0dd26fd730d80dd5940125c85d3be800063510f95e5d3390552ce04ddf4d33ecb1e5d2e1046c6f11298c97599066b96fac3f842b980b0a7f22f4222bb0edc246af5e56fea3dc9d4f0546d0a731bb30e0eed77316c63d3d7e7e190890e8c1fbddb99ded0121cbae1d202da20c156dd3395f92269895855800a4f1890b4bbb689c694bfc42a2aa803cd0bb34c69d9db37b91ea4228ba2a5834ee68b49daf32fc7067129226348e3e3d71aab9f32c60a8ec203c98d59194ec4f09dd759e8cc34869718db811bc1cb14d19dbf94cbbde7ef15f9eb4ebac65da3add920a9d147ed0ab5c8b838e6416059a8dae0d4e424cd1b24983950e6369b23c281e6e51ba5645cd438d3af314d4633551a254ea9a06c9dde5e9692e96a6a1b4927775bee5c1ad4aec63a19d9a8369d034addb406133523640569b393bc683bf7a70f5ec303088d48f7354982cdc1cbac3259dde69a7a81940c6699b20cd54dc099eba241b3e15191f6dc7ac977e108bc1cd19138b521063df799186018fc1050aa8d4c3ed1b907bad663d35e0511e76b0bfa6c81fa2e13a96d98545ca41a54756b3392c16e00aec9818c57ba7b05df8d40930613555a7a1f52effd34179ae4c4a94ceb34e8fcfde5251f124b3f522c8d1cb8b174a061c1b3555f75a215e941d9cb51db8d85409b380abcf0245793f5dde55b8c72a5a3818b8c6605a26a768613aa1779a02b3cd781ff0ce20a9af969e9e53aa18553d77d3826a1bcb8501851ddc429381f1bc0846b347549c2a6abc83cb6867830e3b4b3dea4ecc2df14c4998d000b5bb646a5932af4c7487e388015f9fee19c75304c11d997b0754a4d32b782c8cae1daa28baa52c45e833bae1459a84144bf71b6a20db6626684e830b932d95a0b683d1fccf9fccedd89daa3027fe90f59ae499cfdd2e27e596496b94f37370162035429b048aa6b23c20c40d4da40cc3402384c70e0de8e15	\\xc7630b14cbdffa6ba49bba9074f65cfd5e6a731f26b32ff7a223ae4215848e2c	\N
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (seq, at, call_id, principal, context, server, name, verdict, status, body, upstream, previous, hash, approval, sealed_details) FROM stdin;
1	1798699566018266	0663e860b002eb74d69fe2	local	d84ebd4a21a7dee46529144ff82f514c	office	office__look	allow	ok	{"caller":"run","turn":1,"method":"tools/call","rule":"read","arguments_hash":"3d5715a7016fd9c716486442ee0ad05e26333c0efb0a0969395f82307d2277f7","status":"ok","bytes_before":305,"bytes_after":347,"third_party_bytes":15,"latency_us":43977}	\\x73357442959c7d2f4171ce9222e51e9f	\\x	\\x8028d8c41727cbf4aaf3ab362dd4faeb	\N	\N
2	1798699566044307	0663e860b0eaa974d69fe3	local	d84ebd4a21a7dee46529144ff82f514c	office	office__post	ask	needs-input	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"e022e2343183f158","by":"","via":""},"arguments_hash":"e2c4b973953eed575893833bb35eb80256931c3151768595501cdb1125ad2657","status":"needs-input","latency_us":10702}	\\x73357442959c7d2f4171ce9222e51e9f	\\x8028d8c41727cbf4aaf3ab362dd4faeb	\\xe9d5a17680332a8949fc3771e80e04a4	e022e2343183f158	\\x012267fbd740f88e8bb6322f59d3f41bb13ba3bf04e0d8b45702ae9731096ae74099e943b39d63c88c5a95f1e010587d1bf75075f1d4fcbb3830e259a3cc69007218c2501d1286710c4c674b50b7ec2cca50ebf48d4239d1a4241bfd360cd3d00f0d6117f8e79d95bf0cdd6cbec0a92e01b6e044a7109d146dd61cb0245bd569b5ffe4cdfbee1bd3d266173fe13454af8a16eddb503f2b9f899a23c0d9839f9ea15a348267339873f146e9d7fe1338cba18a65edd7e3b4f85c887d17532bac8f84b9fb304e055767a4bf216e0d78c83715bc5be89e6518194b3a467ecf73
3	1798699566052552	0663e860b0eaa974d69fe3	local	d84ebd4a21a7dee46529144ff82f514c	office	office__post	ask	pending	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"e022e2343183f158","by":"","via":""},"arguments_hash":"e2c4b973953eed575893833bb35eb80256931c3151768595501cdb1125ad2657","status":"pending","latency_us":7777}	\\x73357442959c7d2f4171ce9222e51e9f	\\xe9d5a17680332a8949fc3771e80e04a4	\\x3b019da0c933a78b9cd187007a4e6730	e022e2343183f158	\\x01ae7c60fd60e3c6ee62847a91244a92c9f25e6735e88bcd3f4a96afff331bf4536013795b36d042630d5291aa55bd55b6f85aaeeb298727ceb4fd32ba0ea247b0b8d121ed55b879846b2026a7b9b58f67c1f61851e18ddd8bee1392d8cc879122e5b6d55eafd4c718f2072ed4e6f0124bec965ce28faedbd72b5e0cdf80c8b47e1f8cee729b2e27afff3730b20d86ca53adfc36c6dcbde1d10ee14e9dfaf0da4d1e80a8c7cd7c2399cfcd960df7e5d16a7964015e279ea5919b23dcecf5a45d0a1b20d80466d16a2ad3b6cdc64d3bb05643213ae0ce089019b96f685425
4	1798699566333899	0663e860b3a01a9aaa7da7	local	default	office	office__pay	allow	unknown	{"caller":"command line","method":"tools/call","rule":"access-allow","arguments_hash":"3d5715a7016fd9c716486442ee0ad05e26333c0efb0a0969395f82307d2277f7","status":"unknown","operation":"d95357393c8e4269","latency_us":122749}	\\x1c3d0d4dbaae902d757d6f27832f7ec1	\\x3b019da0c933a78b9cd187007a4e6730	\\x39287fa1d739d39f1b51449e1faa08b4	\N	\N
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
0	\\x	4	\\x39287fa1d739d39f1b51449e1faa08b4	\\x3625261228e11ec6cebbda1ca97582886bd72a1dbd82b2bc8514d31483222a6b
\.


--
-- Data for Name: audit_payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_payloads (seq, expires, sealed) FROM stdin;
1	1799304366018266	\\x01bf6ac9f6454c3d28ee33f976ccb360c7db820ef552b7a3f3a5d45dd92d0c77023a7e1993bf830e13ef6642050241e114ff66652309939771343f786991ef80d9a2bafbbf7345b355972d46ba90f943a77af79923b61a06fe2a9ac561df6340c627285545b93b3795ebfa5c98fd8662ea83b47ff2acec56bcef5649b22c3ad999907818c774df679d19f34e191f0c9743fb8c0e82da03bcc7e3dbbf04e42c57f53ed459178a39916be56f41d3607e0e499648c0de3d448136a8f21a665fc4276b2b943cbc7275feb4a64c9e869e9c98342dc2034312472d0ac575c7fc2a304df47f2bf0cda96d84c82cd720282c32162d6a3987dc2cee374c8bc16603b367832205b7954d490ca20f0bba51d497e2da9b6df615ae980ee1e984eec71811669138e03e2530cef2d93a856ecd4b2c82758c20b1684d2d18ed67489769929cf75b148e2cb87884b6e4df9f559e2bd6df11a00160b90372bdc65d13a0ddbc860de7b3a13863d3d9dade82682e4e894699dbc71125e630b8109db0ee39d243146dbf2fb1a81747283b4d9678b89be93fdccf4deac7d7a0e654f2acde85cdcc4a80063da1c49c0d94486ef36dbe36b3003eba689c30b8fb6835f828f1b3b05bdcaf164d73e5bb0a6c090685d887a996bf25277c082f166cefecbc85e92c58be49f959d3ae796fcb6ba6f148c21291
2	1799304366044307	\\x011c805ea45a4b4045c84885adbc17247c0e5e5946a117e1ac83c28bc94ff6e319fa266561c492014ab1170348ce04cadd98ca0c8ca267eafe4bfa625b5581c3919bf0e84dfbd8638775a79ed7966033fd341978bc34d5b1c75b373b62fb8066c7db9b1e5d016cddd62a5c853e491da6c240599679d1c9182ea6ef514b37e6ec9860
3	1799304366052552	\\x014b66e83c9e807f114b01befb38ec07d0c518dd1e1aed36c88b2628b1c4e22c05469318e44ef8731b0e46d94f713013ee7c40f3bf97578cf810a79758087710464e794747050a437e8d442273de78bad06228d823ba2db7167cc567b38acf731ede68e954a8a4c8ee7a94a261ad8287208b33b88a6686a69a24e46932e128c21456
4	1799304366333899	\\x01a897999947c30c1fe107540766ccf54bbb072b053f49e9f8a4d0f732d07200934ebb4ede970f993f74b5a5089841b2615f5448396484607690f9fdd45b09f0f2040e42ab7578fce334a50dde9a766c5ae086d975c55eb9fb
\.


--
-- Data for Name: audit_upstreams; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_upstreams (digest, description, last_seq) FROM stdin;
\\x73357442959c7d2f4171ce9222e51e9f	{"launch":"${env:FIXTURE} scripted script.json","client":"4477-1","trust":"untrusted","config_digest":"652687c20bdc1079ad4745a2752ab046faba17353652ee9320baebe9dce191c6","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	3
\\x1c3d0d4dbaae902d757d6f27832f7ec1	{"launch":"${env:FIXTURE} scripted script.json","client":"4496-1","trust":"untrusted","config_digest":"3db8b5d3ce956b051686bba16f66ccf159edfa4dc3b9a916c2ba7d419b6eef8f","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	4
\.


--
-- Data for Name: audit_usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_usage (day, server, name, calls, refused, bytes_before, bytes_after, third_party_bytes, counted_calls, tokens_before, tokens_after) FROM stdin;
20818	office	office__look	1	0	305	347	15	0	0	0
20818	office	office__post	1	0	0	0	0	0	0	0
20818	office	office__pay	1	0	0	0	0	0	0	0
\.


--
-- Data for Name: contexts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.contexts (principal, context, tainted, created, used, expires) FROM stdin;
local	d84ebd4a21a7dee46529144ff82f514c	1	1798699565868706	1798699565972015	253402300799999999
local	default	1	1798699566320301	1798699566320301	1801291566320301
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.conversations (principal, context, saved, sealed) FROM stdin;
local	d84ebd4a21a7dee46529144ff82f514c	1798699566062989	\\x01006470b730bc870a77c5b42a610965857969de5594cda6f4ae090402bf2adc761c238d1b0abed032e1f329faa5e8ff1cea125f1a3ef23c4189991495a344a2642f189ab14ff89ceaa50389d4a99f2e75b6c8a40ba2245cb2824319fd72e383663383647b576d86ab83da4313070cf07c08567ff1856ead7ef89b37a60aa5ac36f0cbf3bfc1729a8b8af82c034ad02de5381d9c618533253b4c9ee44311cdc33ea1c3ddc3c88e15c7c12f444e2c39f55b0c4098bb03209e90f6c322cb34016d3036c6b8453f3a095e71b9def3ef4c23458fee6e692d6bd7c14da743d37ba841f9132bce7285ca5f6f19f44b7c2c07987fdb03f756c2584349eadecbc8bd324f471a2956dd8ee8a9028a856704edc5bdd9a1ef5ab0c56dbc1dea3d9c3aa11e35ef9a024af7d14fbb12e3ee848c534e7dcbaef524ab5911b8a51cf64700a7d749335610e410dc438eb9e6abd7a95a870ea3458827f1a95d140db51e435611807560d70e1d90e647243c2caaf6f2c424278619354b169a07f8efe2aa8e6f98012d632897878bccf7302cf82596d90a07afe552848e67f2ce9f24b065742c6471d06f24c3b4b5a9442710f5e9b5f4d951be09f2cb91ce55a17280fb5f1a4123ebc30e8653cad7d221b6bec731eec17d6d5dcfacc3632ad4e1fee6068e1ef74bbd6712b74306563c0dd27994109a49eced4730b12530b4d8acf29796d4a2d10ce3def5722ee77385fe7af823311d8a67a515286f51230b3739c109e1f219b69acef0e33e7e435d79b47332560cd0e8946424e36b1f6e46ee61e6ff40e8c654f7b9b05dc22e9967d4fefed79c1593e8732c16b17dd6f377078c032f4fd94c4308de13ed84a1b3dd1947a89b0e28e312ea6307fe7ac79be9b68a21e87d7a9969204c591023c45b4382705bf5feff2dbe55b037b97e54c35668c8b6b3a21a805e4f1342172cb3c63573ee3dacd60a289d63258070ef6739718c958ab79e07ee4949864e14b09c9c21feeb5016acbaf728658012540f06dbc2199c5cb5d3d2c144fb21913eb2b0f9db965d0e9ed75bc151049dfbe2f92ef51c9d374ed08c7fde0b3e4b82c60cd28e2876e4dbb2cac33cd0b5f2aeef59e5481e9b3c1fb66c6ad95580b7c99e2a6b324d3ceecf12886881430758cabcc3e5796509771aeb657ceae1a447f5e01264022bbea6ba2ce408c771d8916f8208e0a57fb234e472285d304278d0e526dbb4d40732ed04760d420ceba67ae3946ae54742400572e6d4ca0e7c80bb65b17f1da35fc60cbdc7286f1f8eafde5bccd903e65ccb69c689eeaf48f16c18ca12451cdc73ba2f41afe1d3b0c7aeab202030633b725635b21f0c97243a8ea41de7c9ee3c2493b64a68c3477855d0b3c3979417b5bd15dbc8add20084b3f006d2404da3beb6230c8008005ebe9824877a1d57f61d122e7a5dcce80fe4eded711ecb5babd3acd79e788dea2cb899f03e9bee1f6abf6b96635bf36ae8d0e98bd102c8e1177e6b6fb6e99a56087d6c0175406ab5b604a2a8f40ac6137afb769a5c98a3286487c583a9755d750a87eba799d271a71000894a31aa472521b3c5374f72f66d1c8cf01add10c1d159039082f1860eba36adc5a58c88e172c1fa9eb9ebd1b2bf2ecde1d2261e1c9df3ebebfbb09fcef1d9ef3837e9bc05efd4000763448fa1d76196fcb971e4aa3847137298e218169912d0c76e497af6c80371aac5d804c3d87c7134af57e07cb948e7e7209749b57f97756dcf61d6c802191070d0ff4f4b1aa7aff13e2d860c5f84a6bbdebd5401408ccf8aaa06b24d7f40a64fbd9302c5caf1eadef03b55fed2d593b658e5cf1d37ba9b2b57b046c917e3eb0c32c2c8687afdc1f8819bfe3ba17418a341d63d99b51dac77fe4a17e68d730680860266c94705ba090dfad72f6eab4c9e1f532b73e0a69421ac24ca51942cb845efa3d019e8452822c9ba967548bd8661ef19cd441615e0c6070bd66aca525d805e57df764d2634a32a39c821dc6a8f47b698b5466e27bc44774d6a80b441c46a3b1aaa63c830e1c0d668f41c2b9a71988464a08d8c477208f1c6e8002100c3f415ccf9d6e8faf5dc5995ce76ed401b6ff4bfec1a88353067a41b1c46637d1ce8f4f6091296e2fcad38e4cc382ac843ac6946d953dac7c4c910c98c9286b0169b8cb53736255257aa7592be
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
local	d84ebd4a21a7dee46529144ff82f514c	9ffffc0d47683bf57d0ffc7941e6331c	1
\.


--
-- Data for Name: facts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.facts (principal, context, digest, expires, sealed, batch) FROM stdin;
local	d84ebd4a21a7dee46529144ff82f514c	\\x70f3c4b51687b9fc9f204ffcb801c5ba6f5792e1078add16aa7a00690abc8c21	253402300799999999	\\x0195c8bcea4eeaf3af359e442d5ca30a9dbe34b14fd45460f79cbf0cc8be04fa79ba91f8392f5e88454daf2d4211696c95605ab2d348e3a5dc773f27cca5643a8e91520f4f074b571088d3de5f7376e543	1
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
d95357393c8e4269	\\x7b60435ab5766614b75d64fb28c19ac040b811180ede003dd17db6d4ba91818b	local	default	0663e860b3a01a9aaa7da7	office	pay	\N	\N	unknown	0	a996b8e250e732f0	1798699566322984	1798699566331581	1798700166331581	\N	0	1798700166331581	\\x01dc22736f9a5c4d4edc331a0fb50c5eebf53c1a298502916d47064230c83b758677c54c4510df9f2abb7f5eee	\N
\.


--
-- Data for Name: parts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.parts (owner, kind, digest, expires, sealed) FROM stdin;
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
4	321d9fe1a1d24734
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
-- Name: parts parts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (owner, kind, digest);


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

\unrestrict PB4bZ3AsiYNBjbUUSjDlnR8rvhZap2YZDzZPD5EffKfmxB8DOpZXwLBeL2bj3dV

