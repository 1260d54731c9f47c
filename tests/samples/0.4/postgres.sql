--
-- PostgreSQL database dump
--

\restrict S9l8ZqVZV9aNNd1DvU1a73SBAVucy4g6hnst9lYv74EKn3ii3OR3QDG666u32wX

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
-- Name: payload_parts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.payload_parts (
    principal text NOT NULL COLLATE pg_catalog."C",
    context text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    expires bigint NOT NULL,
    filled bigint NOT NULL,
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
eb445052b1948d61	local	04713559be229d6388d874dd52322369	\\xd3d03bd190f48f669a7e75120b9729ba10062ed5b76a4c8b361613fcf907b14d	pending	1798696435202952	4952296435202952	\N	\N	\N	\\x018a57d5386fafdd670058afed19d95634a3a1edcab7b5a56e124650c21ebcc6d21b3c355c6f3e38c80b2455ac7d86f1a2e92f000a01708fc3379480a747176892c8f0fe0ee20b1bd205a4909db275d19f3679f4a5f109d0388a963f581ea827170e68757d211a5ac5d94a1c8de0feac3f0bb50918d6bfbd42504f9f067e68a1d7a49b6952fdff6e464f64aee499b8b5ac34584ccd230eab6c0204bbc0eae1b3a22ef9796c63d5c8547c006ff5357b7630d929dbb8027701db02bd1a5f773386f4c864737a4006340d0cf5b541404323402f6f8d50cedac61f03c56318f60d2c5099fd33d8150deaf59e1f32019381ed00887a1fce9bab8280d95bb48918e5ca9904dc4efeb448982f63c836c122724fe5be53ac6a82120572a4aea025b9c5461191760c1275d68302c2126d2ed0921cce1113aa71717b3227bb3312567e36683aedf4a73f0a34d1bd4c05532acb9032e3242faf0a2dfd4f3542685152c02825a892aab11c26a64ec736e0026ff6631d83b3a61395fcbe6cec6f1212ccecd69c6858cd1284b689cfb44c1d871d65e6042502d9334ebe98a49d1db1e6ec60925b3f83f771f1b8e278f8329e82715de6e7978d1c8ded40cdb50d007cee2f1c7cf3e05622c119cf228dbaf69c6f0ec409f0cbd9055aed5e6e17754b9048eda4a2bda5283430e4e1d886a27139acc14f7a22811cead4bcda7d12a3e8984a8983aa1b3f4dfd6fe3dd15654e5db85ed0ba5647ea52e1b70b4412685982b19b19b19e394b38bef5af3c0bf30c1ce73d82902140c424c325b487f3eead1e2d438cbe815147bc21031deaa7ab229aa47d570315709a6a4e192c16fe92727a465b090f5b80a827ea748b22c428eae8bf60673ca0581feab499aa20c004ee2ce511404d3218f14fadf32c6902a7725021068eb928129f8b7858652d7b7d0b912f5945fb1a97ed6c082ead852e4086d8191a8848c07dc4c3a567757d99744a4cf0b3292c7b7c176b05986a8a706999a90807151e2c9e4cf4279afdc1964aef6fa81dc97e00a2867ac6c33be0d0a7c6ef58b67231ad97656b74699a35153f1d283904ee9c11d69925a25101ca665d3accbabea485685b8df6a2be0c860107d5dbb5cbdf77a6aef859ce5c051806bdf1d06f1a77559cb464231cf5a50546aeb8f53bba9e56f11b3e0ebafb179717d800aca2c5d1b9f31a5b6380aed4501c04a1f38c904f0be6770e2b7cdf9dffe5b26907e4d6fbdf3109db82695a90e9deee45aa94559b50bf4f8555d6f54ae4189e70606075465c1a15aed10893e5f110565ead0082885e20dc2111bc3db39e115463ea43023cdac31da56014eeefdfe1690750fdc55b409d54d11f037581e8d1abc2ff6a0de3279428ab705c3cbf744dd04e303785fda7f737f872f6e24a4277e1d69b3810e355863450bde0e8299b77c00fde226942ba17f668462dea74e2688ba48d163ebbb90b5da99d7b7da00b6de1edd39409880e33f4d0109058853d8ff6	\\x274b253e579ec6fc7e97d3266f2e4392dd6d77dac76dfdd72a0761f73f213504	\N
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (seq, at, call_id, principal, context, server, name, verdict, status, body, upstream, previous, hash, approval, sealed_details) FROM stdin;
1	1798696435184641	0663e7a6135f98103857a8	local	04713559be229d6388d874dd52322369	office	office__look	allow	ok	{"caller":"run","turn":1,"method":"tools/call","rule":"read","arguments_hash":"5c5cc030cc1f1932bd4a6e9e19245fa48326d3ffed09ba61a82cfa105196ec1a","status":"ok","bytes_before":305,"bytes_after":347,"third_party_bytes":15,"latency_us":37971}	\\xcfc2cf07f48a4014723534f0dd8e475a	\\x	\\x9f8bd644f5f2a1a3bcce63fcd797ecd9	\N	\N
2	1798696435206276	0663e7a614237d103857a9	local	04713559be229d6388d874dd52322369	office	office__post	ask	needs-input	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"eb445052b1948d61","by":"","via":""},"arguments_hash":"892f59e9bcbf9fb642b8f77885d659a1fc63c506f0270a67427add3c816d37f6","status":"needs-input","latency_us":9464}	\\xcfc2cf07f48a4014723534f0dd8e475a	\\x9f8bd644f5f2a1a3bcce63fcd797ecd9	\\x431a77057175512c4acdd4878858c2dc	eb445052b1948d61	\\x015a0f4fd2ff6928578d8418ef4995201c9f77578d2fcd094424a2bf318a86023693414261ad0056700b4e271321d918eb969b618da07f62a3358ea20bb2c566960a7ab16278249f25f9c4f83e2f621b86cca7bce696f378038c05edfdcb337061fbb1bf5314437904b9aa69de75ac68beec42bf93ea2d9102d0706775802441475c19a86e597ebca670b7dfb5ded7d178c3214cd63c52bf81d5e4e466002fe5b6f73c877befb9a93c72e234e5c47ea0432d7143c6ef43c179cbbd8820d1d4af5e1c9921458050a40f5511d715afe31446a8212843df25ab43c777c50b92
3	1798696435213524	0663e7a614237d103857a9	local	04713559be229d6388d874dd52322369	office	office__post	ask	pending	{"caller":"run","turn":1,"method":"tools/call","rule":"unvouched-target","approval":{"id":"eb445052b1948d61","by":"","via":""},"arguments_hash":"892f59e9bcbf9fb642b8f77885d659a1fc63c506f0270a67427add3c816d37f6","status":"pending","latency_us":6836}	\\xcfc2cf07f48a4014723534f0dd8e475a	\\x431a77057175512c4acdd4878858c2dc	\\xc48393b6d35abb7259049d1976ee7db8	eb445052b1948d61	\\x01140d9782a5d7b27ceda577fe233cf193d79b595bb0d1b0e7ac05a769dffdc485c0f0de15981a44b951163d51c73e52df31f3156a81642f2de23193bea38b324463e0d2b44b27d0c7cda0ab2e5c0c1f1ac3a79ac8f95f3455b167af81d92b9d525dfe7e33a233611f300c2076d6be2cff604547331a5f6f539117a3f731569cc965d4e2ca02440b1496e76cac16e369b37a413dc2f46aabe5343d060324c4c6a63232459c6aeb867ec6177edd2c91b50b525057ccbb67f038752f711a464019f3df20bc71fe0e0cb7ec3e04cb1eb0c6476a159e02dcc6d95e9f19a41943
4	1798696435463454	0663e7a61673b2f217d0f7	local	default	office	office__pay	allow	unknown	{"caller":"command line","method":"tools/call","rule":"access-allow","arguments_hash":"5c5cc030cc1f1932bd4a6e9e19245fa48326d3ffed09ba61a82cfa105196ec1a","status":"unknown","operation":"d28d6c263a089049","latency_us":115013}	\\x73e47178946a37c64cfecc169c136362	\\xc48393b6d35abb7259049d1976ee7db8	\\xc363c85badc9363018ebcad0ba3efd5d	\N	\N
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
0	\\x	4	\\xc363c85badc9363018ebcad0ba3efd5d	\\xa63c864016c8ee30ddf1f55753be9d66a3fe85f2619b409df5d48ba12378ede5
\.


--
-- Data for Name: audit_payloads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_payloads (seq, expires, sealed) FROM stdin;
1	1799301235184641	\\x01b2747b4ad092c0852354998558bb6acda3933a9bd0897275dfd25ccbdc9d168db92e2414f0a98d494fc1a7ce4c7f581652659a7578a553b75c475109a55d90828560365cc1c5bb7ec26f2d974718019cb18c7e81755a030d1348a010cb1a1c8d3ed2001da3d26dde0aa55957172fb7b75c62d06b50b1ee9dadfda83b85bfe8c626c5bd8fc6bd41318b4132a33a10bcacea8426cf9579aa23c8e3293e680f8ec467fc134e652d7786b2d824476ee715de4e6b677434e8c9dea511237a86fdea60b0a63d4c40c63ae45410fd02393503299e1f2aa9bb8dc5ea1fb45fa2929693780515d076c79f672f9381c9c6e52e6fe39ccf99c8bea48ae6c6dd467d2cb10aee9e1d3661b3952e83234418aa6f4a779f4a5231054d3fd802421735040d4a11072b12846c2c22c82a8314d202fd0fb18fc2496bf4d8cb9d50e13940b8364855cb2cd6c8e74273d13db34a8e0c738c4927b694f014c9daad647f322d0b7ef8c1fcd7ee6c4cd1d7e88dfad0f3c84747c81f73af85eba7a2744de77ddda89b9502e0446013b346ade8ab2a839d091114a157ee909e4494ffd2861ca9807f7e20e0f5999d7c6bbd9992025c5156890f59a5fc8d181c3424b0bb0cbcf5eba35334719309edb5031a036091fe9a5dac8d03c418e651f62cb6b4f6ca5e69f8e33de8dcbbf7a3fdaabd367dae96731d
2	1799301235206276	\\x015a6f6e0430f62f75963ed3402af1e94fa156c2116e4b58ba71d1c831e904a6fb4563ed095092a75204f647738c85e1479e3ac9ebc12173f7d8998379eb1da2440622dd009c4e55cb3b3e695bc71c5ec0caa23e18214aa78ab85c9345042c701c8e854d29c512381151d333b4fba8b3afca12156b246773d52e689806b6efc93c8f
3	1799301235213524	\\x01b0bba25d900ba81730973104793efe551141692c80e4172254f02b3fa63abb7929ad1c32bffdeaff0172467738cfc6824386bef10f34c34b65d4f90e5f5ec109550b294199a801a9d23d505507c2c0224db74a38bf0d1413a98f9a1741cbc8b7b57f16348d1c3a82e6e6d83cdab46853ca3d8604d4777318ed3110a4a39d500a71
4	1799301235463454	\\x0169c19f1783c932d6114aeb550334b306cec51beb37fbabc28b022eec21855745bc3c4c2d55209138ab7e2fcdf3d29ac612f4efbe4494cd45d5ea2fc57f00e3b50e620bd73080cddc83d56fa02513ec34dfeeafd41f286b83
\.


--
-- Data for Name: audit_upstreams; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_upstreams (digest, description, last_seq) FROM stdin;
\\xcfc2cf07f48a4014723534f0dd8e475a	{"launch":"${env:FIXTURE} scripted script.json","client":"1625-1","trust":"untrusted","config_digest":"b143d86db76b8529c9a212088ccfaac3a580703ece7d3fb26105fbbfa60eacc3","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	3
\\x73e47178946a37c64cfecc169c136362	{"launch":"${env:FIXTURE} scripted script.json","client":"1644-1","trust":"untrusted","config_digest":"4647f046c9a719e74a0f71d5b864851b9167fa5e3807c27953abe87b7abe82ad","revision":"2026-07-28","transport":"stdio","capabilities_seen":["tools","prompts","resources","logging","extensions"]}	4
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
local	04713559be229d6388d874dd52322369	1	1798696435047218	1798696435144640	253402300799999999
local	default	1	1798696435450747	1798696435450747	1801288435450747
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.conversations (principal, context, saved, sealed) FROM stdin;
local	04713559be229d6388d874dd52322369	1798696435222305	\\x014d45f4854a06201a57a5c0823c746bb491f7dadb0fbc2601086fc7b65d0be2fed2efcf092746e9ddc3c2dcdef98d084c13480768b76dc7c9e8ef68974883286f6d4ee9ea31d0e9e8c8ea9f117236d5095b2d6def3f542efd464a4051876573578bc79e9e78c75787ffe7beceb64ff551df8e729a7593aabd0d27f83b94da8e8506f86d4718145fe10b14227a6fe0bf9425e3e42c8ab6b39e996c0cfbb700253c7907549d1c917df218ea0a0f2b8bf0c9b101c01bea368d957535b9ed56aa6865845173fec4d8d9fa275fd651fdcf3e526d9ef240501e6d459017962d580e30b972ea34f4ebfdfd60a6f0748c72664bbcb2a3f4d6f545b937e44932375a21004b5342d573bc8c7ba8c7fd7a326d22124e77f605b6781957c0450af92bf8f6a6b7f00c3d4c020b6a044a06c06c13d206f037ba5827eacb5831eb02ea2a4ed35b0514db50c52f7ed92cb1cf89789c81e579893aa3f313286171e292662be69776b94464847a4f9224493f64b0fc76e2785d429a0cfe7e0db3bd556d832a0770cae56de0e82a0d78be73510f03479424e7bd5937c6141e78e7f2f242e3f15e0690cbcc16ab1dd5c8936b57875def2ed295e996e6ea208f9ba9acc0c12be140238d457d134f6db1ed3fed1c8aedd02532fb431ffdeb28648a73da5c1c814f10c47b60053009d894ea6743d9ebe080b18e07aec4939a0b05f2c158d612d8b96fea276a714a09ce4d98a9bbc981c44f5324fa6875f1970dc42a5f9c5d054db733ee4c06cb4ff9c1c2afabbd524ebe44ded285bc1e1d3297c79b214b0a13869c79d81970fa1892c42262524d39d525f85c49870d7523ded1f85729efb23d0aab8c78c3c25600f0c8ab835c7f91b9b9dea68f6e8cec7b100801cd1ddc720dea31e40d00694cd3b8b994e6aec0d7df98ff9567eca55a299da887d9b0d22809e8d713ebaed02ba041816df969d2e81ebf82a2543cf25603d6182b359118e97b76a8f8571907302d74adabbf08b720d1e15b41859154b69c99fc74167ffdf67aa271f0036f176ad4885437410c06dca9674aafc455b680073840bec10d5ed687722fa65b628644f7ed2d5c6961c4ceafec62f4ca5094c0b4324deef2be2e3d80af7396dd3c021dfaa6244b573482168172d2cc9b96d1aef21350728ffd2860336f9e9db69320c9a0324f68d026abdc10489760ade7afc8aab9ccf907071410b3b91d478fc48a51a59872655cac411c98638e164265245a18c2f7c097c1a92d2432dd43e1710bc5d0f38db0ad62e6b35380ff74f3c5cf999ba2c6b98b94700f9c598f0f686c287a267c2232e7380cb79841ca65dd43128a5b0aa9ea89a12fcb22314ee2851cc4f5275b303faaffc9191a8e15fbc2b1ed983a4016b52d6ce7a91af1f4d03061885839b25c139e2ce9feb9759662fd30ba6c110e56e905dddaf6f6c269dd98f4607b57917239a1e9e7575ec5ae811b00b41a082c5f511d371abe9b61ea9ac4cee8be140216b274db11b855da49a1b7e97219296f9e91cb99e47ea00a5e205c0f689f7f6dc6a2f75ceb13a9b056ccfad5bcb4642fd9807128a8a920163948507c8c68fb2cd3d23197d4fa08fc203a012db7ed47349f65eb7ab9c27bf353764f564c2ec9f9e7bc514f5e0ad956534126f3391e672a799d6f13887096351dc8e4e322335b90e9fad18f25894e4fe690d785bcc72fb1cf03f2f623f5d65552394d79a1917f9797ce766c68f5a4d65117e08e0d81f97e25a9ef134cbc0b88e27a35bf7f6dcadd3561835ec839be5a5669a26ee0fe66a66e2bca5a3b5785ff14e3a192d9fff179ecbc97b0213a0f26de783c01dd4ba13b41e58ed82b5415934d82c50be191ad451b300f127946cd0098c7fb8e772869f771327238f1d9e02749b4608001c8e18f65af6416d4c9d8e3cc31b3cc1f67ef623c37bae14393dde854dcee266da9bd4179548329d0a20475bd2b2b3f346acea8c9c1b0e43e425cae8a8a69abe1f1229ee34fc27095abab25139ce417d00623cf4c9d537a5188cb25fcafb2ab326177814c5696166694596a78f72f2609cb3c44564015bfb9e39ee85be028a4bb43875a82d3911a5ef1892bdcfd4a80869329a19e293fd3a5fcf0db654bfdf31581ce0fc831c5bd37c922c0eda296e2e1e740592e1a732f40964a591838bf7d36138c3063b974b9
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
local	04713559be229d6388d874dd52322369	cb7418f988578d93c77f7b2b62d794e1	1
\.


--
-- Data for Name: facts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.facts (principal, context, digest, expires, sealed, batch) FROM stdin;
local	04713559be229d6388d874dd52322369	\\xd8576abcf0ec0de7792a9155fe22150a2e6eb01c7dd9daacb0fcb3772b60e1b3	253402300799999999	\\x01b75c1522f54cee527c6a73441fd67a81526e2d55be5460ad0ece2712b56d02bb943384f23c7004f82a7818f570d3eb2c9ae2e797838f0f9e10fc653e407ea710c7cb3b0a1f8c4783be7d51387d355ae6	1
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
d28d6c263a089049	\\x30b10d631d44501e3b606f3beaaad885d266bad88453e3293db46b079a834c03	local	default	0663e7a61673b2f217d0f7	office	pay	\N	\N	unknown	0	446311b435b21fad	1798696435453637	1798696435461601	1798697035461601	\N	0	1798697035461601	\\x01828ba1e6fe83fba0ebf7eac2703a6b92b682195edae3309619e6e1726e03091522ee292e184f7d89d99ba960	\N
\.


--
-- Data for Name: payload_parts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.payload_parts (principal, context, digest, expires, filled, sealed) FROM stdin;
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
4	e639baececfd2090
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
-- Name: payload_parts payload_parts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.payload_parts
    ADD CONSTRAINT payload_parts_pkey PRIMARY KEY (principal, context, digest);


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
-- Name: payload_parts_filled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX payload_parts_filled ON public.payload_parts USING btree (principal, filled);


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

\unrestrict S9l8ZqVZV9aNNd1DvU1a73SBAVucy4g6hnst9lYv74EKn3ii3OR3QDG666u32wX

