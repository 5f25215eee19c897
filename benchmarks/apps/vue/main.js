import { createApp, h, ref } from "vue";
import { createRouter, createWebHashHistory, RouterLink, RouterView } from "vue-router";

const Contents = {
  setup() {
    const journal = ref(null);
    fetch("api/journal.json").then(async (reply) => (journal.value = await reply.json()));
    const entry = ({ id, title }) => h("li", h(RouterLink, { to: `/articles/${id}` }, () => title));
    return () =>
      journal.value
        ? h("article", [
            h("h1", "Contents"),
            h("p", journal.value.welcome),
            h("ul", journal.value.articles.map(entry)),
          ])
        : h("p", "Loading…");
  },
};

const router = createRouter({
  history: createWebHashHistory(),
  routes: [
    { path: "/", component: Contents },
    { path: "/articles/:id", component: () => import("./article.js"), props: true },
  ],
});

const App = () => [
  h("nav", h(RouterLink, { to: "/" }, () => "Allotment Notes")),
  h("main", h(RouterView)),
];

createApp(App).use(router).mount("#app");
